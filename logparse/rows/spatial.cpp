// geometry and geography: a header, all points, their Z and M values, figures (runs of points),
// shapes (a tree, parents first, whose leaves own runs of figures) and, for compound curves,
// segments. One walk over the shapes feeds the writers of both text and binary.
#include <charconv>
#include <cmath>

#include "base/error.hpp"
#include "logparse/rows/value.hpp"

namespace trnkit {
namespace {

// The numbers are SQL Server's, which up to curve_polygon are also WKB's.
enum class Shape : u8 {
  none,
  point,
  line_string,
  polygon,
  multi_point,
  multi_line_string,
  multi_polygon,
  collection,
  circular_string,
  compound_curve,
  curve_polygon,
  full_globe,
};

void require_spatial(bool condition) {
  if (!condition) {
    throw InputError("a spatial value is malformed");
  }
}

class SpatialValue {
 public:
  static constexpr size_t kFigureSize = 5;
  static constexpr size_t kShapeSize = 9;

  SpatialValue(const ColumnType& type, ByteView bytes)
      : latitude_first_(type.id == SqlType::geography), version_(bytes[4]), rest_(bytes.from(6)) {
    constexpr u8 kHasZ = 0x01;
    constexpr u8 kHasM = 0x02;
    constexpr u8 kOnePoint = 0x08;
    constexpr u8 kOneSegment = 0x10;
    // The figure and the shape that those two flags imply.
    static constexpr u8 kImplied[] = {1, 0, 0,    0,    0,    0xff, 0xff, 0xff, 0xff, 0, 0, 0,
                                      0, 1, 0xff, 0xff, 0xff, 0xff, 0,    0,    0,    0, 2};
    require_spatial(version_ == 1 || version_ == 2);
    const u8 flags = bytes[5];
    has_z = (flags & kHasZ) != 0;
    has_m = (flags & kHasM) != 0;
    const bool implied = (flags & (kOnePoint | kOneSegment)) != 0;
    points = implied ? ((flags & kOnePoint) != 0 ? 1 : 2) : take(4).get<u32>(0);
    xy_ = take(16 * points);
    z_ = take(has_z ? 8 * points : 0);
    m_ = take(has_m ? 8 * points : 0);
    if (implied) {
      figures = {kImplied, kFigureSize};
      shapes = {kImplied + kFigureSize + (points - 1) * kShapeSize, kShapeSize};
      return;
    }
    figures = take(kFigureSize * take(4).get<u32>(0));
    shapes = take(kShapeSize * take(4).get<u32>(0));
    segments = rest_.empty() ? rest_ : take(take(4).get<u32>(0));
  }

  double x(size_t point) const { return xy_.get<double>(16 * point + (latitude_first_ ? 8 : 0)); }
  double y(size_t point) const { return xy_.get<double>(16 * point + (latitude_first_ ? 0 : 8)); }
  double z(size_t point) const { return has_z ? z_.get<double>(8 * point) : NAN; }
  double m(size_t point) const { return has_m ? m_.get<double>(8 * point) : NAN; }

  size_t figure_count() const { return figures.size() / kFigureSize; }
  size_t first_point(size_t figure) const {
    return figure == figure_count() ? points : figures.get<u32>(kFigureSize * figure + 1);
  }
  Shape figure_shape(size_t figure) const {
    const u8 attribute = version_ == 1 ? 1 : figures[kFigureSize * figure];
    require_spatial(attribute <= 3);
    return attribute < 2 ? Shape::line_string
                         : (attribute == 2 ? Shape::circular_string : Shape::compound_curve);
  }

  size_t shape_count() const { return shapes.size() / kShapeSize; }
  i64 parent(size_t shape) const { return shapes.get<i32>(kShapeSize * shape); }
  i64 first_figure(size_t shape) const { return shapes.get<i32>(kShapeSize * shape + 4); }
  Shape type(size_t shape) const { return shapes.get<Shape>(kShapeSize * shape + 8); }

  bool has_z = false;
  bool has_m = false;
  size_t points = 0;
  ByteView figures;
  ByteView shapes;
  ByteView segments;

 private:
  ByteView take(size_t size) {
    require_spatial(size <= rest_.size());
    return std::exchange(rest_, rest_.from(size)).first(size);
  }

  bool latitude_first_;
  u8 version_;
  ByteView rest_;
  ByteView xy_;
  ByteView z_;
  ByteView m_;
};

// A Writer has open(shape, parent), which returns a mark; item(number) before each member or
// point; point(number); and close(shape, mark, items).
template <class Writer>
class SpatialWalk {
 public:
  SpatialWalk(const SpatialValue& value, Writer writer) : value_(value), writer_(writer) {
    shape(Shape::none, 0);
    require_spatial(next_shape_ == value.shape_count() && next_figure_ == value.figure_count());
  }

 private:
  static constexpr int kDeepestCollection = 256;  // SQL Server allows 128

  void shape(Shape parent, int depth) {
    using enum Shape;
    if (depth > kDeepestCollection) {
      throw InputError("a spatial value nests more than {} collections", kDeepestCollection);
    }
    const size_t number = next_shape_++;
    const Shape type = value_.type(number);
    const bool any_fits = parent == none || parent == collection;
    require_spatial(type > none && type <= full_globe &&
                    (any_fits || static_cast<int>(type) + 3 == static_cast<int>(parent)));
    const size_t mark = writer_.open(type, parent);
    size_t items = 0;
    if (type >= multi_point && type <= collection) {
      while (next_shape_ < value_.shape_count() &&
             value_.parent(next_shape_) == static_cast<i64>(number)) {
        writer_.item(items++);
        shape(type, depth + 1);
      }
    } else if (value_.first_figure(number) >= 0) {
      require_spatial(value_.first_figure(number) == static_cast<i64>(next_figure_));
      items = figures_of(type);
    }
    writer_.close(type, mark, items);
  }

  size_t figures_of(Shape type) {
    size_t following = next_shape_;
    while (following < value_.shape_count() && value_.first_figure(following) < 0) {
      ++following;
    }
    const size_t end =
        following < value_.shape_count() ? value_.first_figure(following) : value_.figure_count();
    require_spatial(end >= next_figure_ && end <= value_.figure_count());
    if (type != Shape::polygon && type != Shape::curve_polygon) {
      return next_figure_ == end ? 0 : figure_as(type);
    }
    size_t rings = 0;
    while (next_figure_ < end) {
      const Shape ring = value_.figure_shape(next_figure_);
      require_spatial(type == Shape::curve_polygon || ring == Shape::line_string);
      writer_.item(rings++);
      const size_t mark = writer_.open(ring, type);
      writer_.close(ring, mark, figure_as(ring));
    }
    return rings;
  }

  size_t figure_as(Shape type) {
    const size_t figure = next_figure_++;
    const size_t first = value_.first_point(figure);
    const size_t end = value_.first_point(figure + 1);
    require_spatial(first <= end && end <= value_.points &&
                    (type != Shape::point || end - first <= 1));
    if (type != Shape::compound_curve) {
      return points(first, end);
    }
    if (value_.figure_shape(figure) == Shape::compound_curve) {
      return segments(first, end);
    }
    part(0, value_.figure_shape(figure), first, end);
    return 1;
  }

  // A segment is 0 for a line or 1 for an arc, plus 2 if it starts a part.
  size_t segments(size_t first, size_t end) {
    size_t parts = 0;
    while (first + 1 < end) {
      const u8 is_arc = value_.segments[next_segment_] & 1;
      size_t last = first;
      do {
        last += 1 + is_arc;
        ++next_segment_;
      } while (last + 1 < end && value_.segments[next_segment_] == is_arc);
      require_spatial(last < end);
      part(parts++, is_arc != 0 ? Shape::circular_string : Shape::line_string, first, last + 1);
      first = last;
    }
    return parts;
  }

  void part(size_t number, Shape type, size_t first, size_t end) {
    writer_.item(number);
    const size_t mark = writer_.open(type, Shape::compound_curve);
    writer_.close(type, mark, points(first, end));
  }

  size_t points(size_t first, size_t end) {
    for (size_t point = first; point < end; ++point) {
      writer_.item(point - first);
      writer_.point(point);
    }
    return end - first;
  }

  const SpatialValue& value_;
  Writer writer_;
  size_t next_shape_ = 0;
  size_t next_figure_ = 0;
  size_t next_segment_ = 0;
};

struct EwktWriter {
  size_t open(Shape shape, Shape parent) {
    static constexpr const char* kTags[] = {"",
                                            "POINT",
                                            "LINESTRING",
                                            "POLYGON",
                                            "MULTIPOINT",
                                            "MULTILINESTRING",
                                            "MULTIPOLYGON",
                                            "GEOMETRYCOLLECTION",
                                            "CIRCULARSTRING",
                                            "COMPOUNDCURVE",
                                            "CURVEPOLYGON",
                                            "FULLGLOBE"};
    if (parent == Shape::none || parent == Shape::collection || shape >= Shape::circular_string) {
      out.append(kTags[static_cast<size_t>(shape)]);
      // EWKT reads a third number as Z unless the tag says otherwise.
      out.append(shape == Shape::full_globe ? "" : (value.has_m && !value.has_z ? "M " : " "));
    }
    return 0;
  }

  void item(size_t number) { out.append(number == 0 ? "(" : ", "); }

  void point(size_t number) {
    coordinate(value.x(number));
    out.push_back(' ');
    coordinate(value.y(number));
    const bool has_m = !std::isnan(value.m(number));
    if (value.has_z && (has_m || !std::isnan(value.z(number)))) {
      out.push_back(' ');
      coordinate(value.z(number));
    }
    if (has_m) {
      out.push_back(' ');
      coordinate(value.m(number));
    }
  }

  void coordinate(double number) {
    if (std::isnan(number)) {
      out.append("NaN");
      return;
    }
    const bool moderate = number == 0 || (std::abs(number) >= 1e-5 && std::abs(number) < 1e15);
    const auto format = moderate ? std::chars_format::fixed : std::chars_format::scientific;
    char* at = out.room(kMostScalarText);
    out.advance_to(std::to_chars(at, at + kMostScalarText, number, format).ptr);
  }

  void close(Shape shape, size_t /*mark*/, size_t items) {
    out.append(items != 0 ? ")" : (shape == Shape::full_globe ? "" : "EMPTY"));
  }

  Buffer& out;
  const SpatialValue& value;
};

struct WkbWriter {
  size_t open(Shape shape, Shape parent) {
    if (shape == Shape::full_globe) {
      throw InputError("FULLGLOBE has no form in well-known binary; write this column as text");
    }
    if (parent != Shape::polygon) {
      const bool labelled = srid && parent == Shape::none;
      const u32 extended =
          (value.has_z ? 1U << 31 : 0) | (value.has_m ? 1U << 30 : 0) | (labelled ? 1U << 29 : 0);
      const u32 iso = (value.has_z ? 1000 : 0) + (value.has_m ? 2000 : 0);
      out.push_back(1);  // little-endian
      out.append_value<u32>(static_cast<u32>(shape) + (srid ? extended : iso));
      if (labelled) {
        out.append_value(*srid);
      }
    }
    const size_t mark = out.size();
    out.extend(shape == Shape::point ? 0 : sizeof(u32));
    return mark;
  }

  static void item(size_t /*number*/) {}

  void point(size_t number) {
    coordinates(value.x(number), value.y(number), value.z(number), value.m(number));
  }

  void coordinates(double x, double y, double z, double m) {
    out.append_value(x);
    out.append_value(y);
    if (value.has_z) {
      out.append_value(z);
    }
    if (value.has_m) {
      out.append_value(m);
    }
  }

  void close(Shape shape, size_t mark, size_t items) {
    if (shape != Shape::point) {
      put(out.bytes(), Field<u32>{mark}, items);
    } else if (items == 0) {
      coordinates(NAN, NAN, NAN, NAN);
    }
  }

  Buffer& out;
  const SpatialValue& value;
  std::optional<i32> srid;
};

}  // namespace

SridChoice SridChoice::parse(std::string_view text) {
  constexpr i32 kGreatestSrid = 999'999;
  if (text == "stored" || text == "default") {
    return {text == "stored" ? Rule::stored : Rule::dms_default};
  }
  i32 srid = -1;
  const char* end = text.data() + text.size();
  if (std::from_chars(text.data(), end, srid).ptr != end || srid < 0 || srid > kGreatestSrid) {
    throw UsageError("--srid takes stored, default or a number up to {}, not '{}'", kGreatestSrid,
                     text);
  }
  return {Rule::fixed, srid};
}

bool has_curves_or_measures(const ColumnType& type, ByteView bytes) {
  const SpatialValue value(type, bytes);
  bool found = value.has_m;
  for (size_t shape = 0; shape < value.shape_count(); ++shape) {
    found |= value.type(shape) >= Shape::circular_string;
  }
  return found;
}

i32 read_srid(const ColumnType& type, ByteView bytes, SridChoice srid) {
  constexpr i32 kWgs84 = 4326;
  if (srid.rule == SridChoice::Rule::dms_default) {
    return type.id == SqlType::geography ? kWgs84 : 0;
  }
  return srid.rule == SridChoice::Rule::fixed ? srid.srid : bytes.get<i32>(0);
}

void append_ewkt(Buffer& out, const ColumnType& type, ByteView bytes, SridChoice srid) {
  const SpatialValue value(type, bytes);
  out.append("SRID=");
  out.advance_to(write_integer(out.room(kMostScalarText), read_srid(type, bytes, srid)));
  out.push_back(';');
  const SpatialWalk walk(value, EwktWriter{out, value});
}

void append_ewkb(Buffer& out, const ColumnType& type, ByteView bytes, SridChoice srid,
                 bool with_srid) {
  const SpatialValue value(type, bytes);
  const auto label = with_srid ? std::optional(read_srid(type, bytes, srid)) : std::nullopt;
  const SpatialWalk walk(value, WkbWriter{out, value, label});
}

}  // namespace trnkit
