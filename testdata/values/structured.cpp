// Untyped xml, hierarchyid, and the straight shapes of geometry and geography.
#include <algorithm>
#include <charconv>
#include <cmath>
#include <ranges>
#include <vector>

#include <absl/strings/str_replace.h>

#include "base/error.hpp"
#include "testdata/values/encode.hpp"

namespace trnkit::testdata {
namespace {

class Scanner {
 public:
  explicit Scanner(std::string_view text) : rest_(text) {}

  bool at_end() const { return rest_.empty(); }

  bool take(std::string_view word) {
    const bool found = rest_.starts_with(word);
    rest_.remove_prefix(found ? word.size() : 0);
    return found;
  }

  void expect(std::string_view word) {
    if (!take(word)) {
      throw Error("expected \"{}\" before \"{}\"", word, rest_.substr(0, 20));
    }
  }

  std::string until(std::string_view stops) {
    const std::string_view taken = rest_.substr(0, rest_.find_first_of(stops));
    rest_.remove_prefix(taken.size());
    return std::string(taken);
  }

  template <class T>
  T number(std::string_view stops) {
    const std::string digits = until(stops);
    T value{};
    if (std::from_chars(digits.data(), digits.data() + digits.size(), value).ec != std::errc{}) {
      throw Error("\"{}\" is no number", digits);
    }
    return value;
  }

 private:
  std::string_view rest_;
};

// Takes elements, attributes and text, without namespaces.
class XmlEncoder {
 public:
  Bytes encode(Scanner in) {
    while (!in.at_end()) {
      if (in.take("</")) {
        in.until(">");
        in.expect(">");
        out_ += '\xf7';
      } else if (in.take("<")) {
        open_element(in);
      } else {
        add_value(in.until("<"));
      }
    }
    return out_;
  }

 private:
  void open_element(Scanner& in) {
    add_name('\xf8', in.until(" />"));
    bool has_attributes = false;
    while (in.take(" ")) {
      add_name('\xf6', in.until("="));
      in.expect("=\"");
      add_value(in.until("\""));
      in.expect("\"");
      has_attributes = true;
    }
    out_.append(has_attributes ? 1 : 0, '\xf5');
    out_.append(in.take("/") ? 1 : 0, '\xf7');
    in.expect(">");
  }

  void add_name(char token, const std::string& name) {
    const size_t number = std::ranges::find(names_, name) - names_.begin() + 1;
    if (number > names_.size()) {
      names_.push_back(name);
      add_text('\xf0', name);
      out_ += from_hex("ef0000");
      add_number(number);
    }
    out_ += token;
    add_number(number);
  }

  void add_value(const std::string& escaped) {
    add_text('\x11',
             absl::StrReplaceAll(escaped,
                                 {{"&lt;", "<"}, {"&gt;", ">"}, {"&quot;", "\""}, {"&amp;", "&"}}));
  }

  void add_text(char token, std::string_view text) {
    const Bytes units = encode_utf16(text);
    out_ += token;
    add_number(units.size() / 2);
    out_ += units;
  }

  void add_number(size_t number) {
    for (; number >= 0x80; number >>= 7) {
      out_ += static_cast<char>(number | 0x80);
    }
    out_ += static_cast<char>(number);
  }

  Bytes out_ = from_hex("dfff01b004");
  std::vector<std::string> names_;
};

// Each x is a bit of the number's distance from `least`.
struct LabelRange {
  i64 least;
  std::string_view pattern;
};
constexpr LabelRange kLabelRanges[] = {
    {-4168, "000110xxxxx0xxx0x1xxx"},
    {-72, "0010xx0x1xxx"},
    {-8, "00111xxx"},
    {0, "01xx"},
    {4, "100xx"},
    {8, "101xxx"},
    {16, "110xx0x1xxx"},
    {80, "1110xxx0xxx0x1xxx"},
    {1104, "11110xxxxx0xxx0x1xxx"},
    {5200, "111110xxxxxxxxxxxxxxxxxxx0xxxxxx0xxx0x1xxx"},
    {4294972496, "111111xxxxxxxxxxxxxx0xxxxxxxxxxxxxxxxxxxxx0xxxxxx0xxx0x1xxx"},
};

std::string label_bits(i64 number) {
  const auto* next = std::ranges::upper_bound(kLabelRanges, number, {}, &LabelRange::least);
  if (next == kLabelRanges) {
    throw Error("the generator has no hierarchyid label {}", number);
  }
  std::string bits(next[-1].pattern);
  i64 distance = number - next[-1].least;
  for (char& bit : std::views::reverse(bits)) {
    if (bit == 'x') {
      bit = static_cast<char>('0' + distance % 2);
      distance /= 2;
    }
  }
  return bits;
}

class ShapeEncoder {
 public:
  explicit ShapeEncoder(std::string_view ewkt) : in_(ewkt) {}

  Bytes encode(bool latitude_first) {
    in_.expect("SRID=");
    Bytes out = bytes_of(in_.number<i32>(";"));
    in_.expect(";");
    read_shape(-1, read_kind());
    const bool lone_point = kinds_[0] == kPoint && points_.size() == 1;
    const bool lone_line = kinds_[0] == kLine && points_.size() == 2;
    append<u8>(out, 1);
    append<u8>(out, 0x04 | (dimensions_ > 2 ? 0x01 : 0) | (dimensions_ > 3 ? 0x02 : 0) |
                        (lone_point ? 0x08 : 0) | (lone_line ? 0x10 : 0));
    if (lone_point || lone_line) {
      return out + coordinates(latitude_first);
    }
    return out + bytes_of<u32>(points_.size()) + coordinates(latitude_first) +
           bytes_of<u32>(figure_count_) + figures_ + bytes_of<u32>(kinds_.size()) + shapes_;
  }

 private:
  static constexpr u8 kPoint = 1;
  static constexpr u8 kLine = 2;
  static constexpr u8 kPolygon = 3;
  static constexpr u8 kCollection = 7;

  u8 read_kind() {
    static constexpr std::string_view kNames[] = {
        "POINT",           "LINESTRING",   "POLYGON",           "MULTIPOINT",
        "MULTILINESTRING", "MULTIPOLYGON", "GEOMETRYCOLLECTION"};
    const std::string name = in_.until(" ");
    const auto* found = std::ranges::find(kNames, name);
    if (found == std::end(kNames)) {
      throw Error("the generator has no shape {}", name);
    }
    in_.expect(" ");
    return static_cast<u8>(found - kNames + 1);
  }

  void read_shape(i32 parent, u8 kind) {
    const auto self = static_cast<i32>(kinds_.size());
    const bool empty = in_.take("EMPTY");
    kinds_.push_back(kind);
    shapes_ += bytes_of(parent) + bytes_of(empty ? -1 : figure_count_) + bytes_of(kind);
    if (empty) {
      return;
    }
    if (kind <= kLine) {
      read_figure(1);
      return;
    }
    in_.expect("(");
    u8 ring = 2;
    do {
      if (kind == kPolygon) {
        read_figure(std::exchange(ring, 0));
      } else {
        read_shape(self, kind == kCollection ? read_kind() : kind - kPolygon);
      }
    } while (in_.take(", "));
    in_.expect(")");
  }

  void read_figure(u8 attribute) {
    ++figure_count_;
    figures_ += bytes_of(attribute) + bytes_of<u32>(points_.size());
    in_.expect("(");
    do {
      std::vector<double>& point = points_.emplace_back();
      do {
        point.push_back(in_.take("NULL") ? kMissing : in_.number<double>(" ,)"));
      } while (in_.take(" "));
      dimensions_ = std::max(dimensions_, point.size());
      point.resize(4, kMissing);
    } while (in_.take(", "));
    in_.expect(")");
  }

  Bytes coordinates(bool latitude_first) const {
    Bytes out;
    for (const std::vector<double>& point : points_) {
      out += bytes_of(point[latitude_first ? 1 : 0]) + bytes_of(point[latitude_first ? 0 : 1]);
    }
    for (size_t dimension = 2; dimension < dimensions_; ++dimension) {
      for (const std::vector<double>& point : points_) {
        append<double>(out, point.at(dimension));
      }
    }
    return out;
  }

  static constexpr double kMissing = std::bit_cast<double>(0xfff8000000000000);

  Scanner in_;
  std::vector<std::vector<double>> points_;
  size_t dimensions_ = 2;
  std::vector<u8> kinds_;
  i32 figure_count_ = 0;
  Bytes figures_;
  Bytes shapes_;
};

}  // namespace

Bytes encode_xml(std::string_view text) { return XmlEncoder().encode(Scanner(text)); }

Bytes encode_hierarchyid(std::string_view text) {
  Scanner in(text);
  in.expect("/");
  std::string bits;
  while (!in.at_end()) {
    const i64 number = in.number<i64>("./");
    bits += in.take(".") ? label_bits(number + 1) + '0' : label_bits(number) + '1';
    in.take("/");
  }
  bits.resize(round_up(bits.size(), 8), '0');
  Bytes out;
  for (size_t at = 0; at < bits.size(); at += 8) {
    out += static_cast<char>(std::stoi(bits.substr(at, 8), nullptr, 2));
  }
  return out;
}

Bytes encode_spatial(std::string_view ewkt, bool latitude_first) {
  return ShapeEncoder(ewkt).encode(latitude_first);
}

}  // namespace trnkit::testdata
