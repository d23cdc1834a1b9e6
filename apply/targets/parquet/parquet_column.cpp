#include "apply/targets/parquet/parquet_column.hpp"

#include <algorithm>

#include "apply/encoders/csv_row.hpp"
#include "apply/encoders/json_row.hpp"

namespace trnkit {
namespace {

using parquet::LogicalType;
using Physical = parquet::Type;

constexpr int kWideDecimalSize = sizeof(i128);

template <class Writer>
void write_values(parquet::ColumnWriter& writer, const BudgetedArray<i16>& levels,
                  const void* values) {
  static_cast<Writer&>(writer).WriteBatch(static_cast<i64>(levels.size()), levels.begin(), nullptr,
                                          static_cast<const typename Writer::T*>(values));
}

}  // namespace

ParquetColumn::ParquetColumn(std::string name, const ColumnType& type, const TableFileSpec& spec)
    : name_(std::move(name)),
      type_(type),
      srid_(spec.values.srid),
      logical_(LogicalType::String()) {
  const auto choose = [this](Form form, Physical::type physical,
                             std::shared_ptr<const LogicalType> logical = LogicalType::None()) {
    form_ = form;
    physical_ = physical;
    logical_ = std::move(logical);
  };
  switch (const NeutralType neutral = neutral_type(type); neutral.kind) {
    case Neutral::boolean:
      choose(Form::boolean, Physical::BOOLEAN);
      break;
    case Neutral::uint8:
    case Neutral::int16:
    case Neutral::int32:
    case Neutral::int64:
      choose(Form::integer, neutral.kind == Neutral::int64 ? Physical::INT64 : Physical::INT32,
             LogicalType::Int(8 * fixed_width(type), neutral.kind != Neutral::uint8));
      break;
    case Neutral::decimal:
      choose(Form::decimal,
             neutral.precision <= 9
                 ? Physical::INT32
                 : (neutral.precision <= 18 ? Physical::INT64 : Physical::FIXED_LEN_BYTE_ARRAY),
             LogicalType::Decimal(neutral.precision, neutral.scale));
      break;
    case Neutral::float32:
    case Neutral::float64:
      choose(Form::floating, neutral.kind == Neutral::float32 ? Physical::FLOAT : Physical::DOUBLE);
      break;
    case Neutral::date:
      choose(Form::days, Physical::INT32, LogicalType::Date());
      break;
    case Neutral::time:
    case Neutral::timestamp:
      choose_time_form(neutral, spec.files.fine_times);
      break;
    case Neutral::string:
      form_ = Form::utf8;
      break;
    case Neutral::binary:
    case Neutral::opaque:
      choose(Form::bytes, Physical::BYTE_ARRAY);
      break;
    case Neutral::geometry:
    case Neutral::geography:
      choose(Form::wkb, Physical::BYTE_ARRAY);
      break;
    case Neutral::variant:
      choose(Form::variant_json, Physical::BYTE_ARRAY, LogicalType::JSON());
      break;
    default:
      break;
  }
}

// Microseconds lose the seventh digit. Nanoseconds end in 2262, and Spark refuses them.
void ParquetColumn::choose_time_form(const NeutralType& neutral, const std::string& fine_times) {
  const bool is_fine = neutral.scale > 6;
  if (is_fine && fine_times == "text") {
    return;
  }
  const bool nanos = is_fine && fine_times == "nanos";
  const auto unit = nanos ? LogicalType::TimeUnit::NANOS : LogicalType::TimeUnit::MICROS;
  form_ = nanos ? Form::nanoseconds : Form::microseconds;
  physical_ = Physical::INT64;
  logical_ = neutral.kind == Neutral::time ? LogicalType::Time(false, unit)
                                           : LogicalType::Timestamp(false, unit);
}

ParquetColumn ParquetColumn::srid_beside(std::string name, const ParquetColumn& spatial) {
  const Table none;
  const EncoderOptions values{.srid = spatial.srid_};
  ParquetColumn column(std::move(name), {SqlType::integer}, {none, false, values, {}});
  column.type_ = spatial.type_;
  column.form_ = Form::srid;
  return column;
}

parquet::schema::NodePtr ParquetColumn::node() const {
  return parquet::schema::PrimitiveNode::Make(
      name_, parquet::Repetition::OPTIONAL, logical_, physical_,
      physical_ == Physical::FIXED_LEN_BYTE_ARRAY ? kWideDecimalSize : -1);
}

size_t ParquetColumn::add(const Cell& cell) {
  if (cell.state == CellState::null) {
    levels_.push_back(0);
    return sizeof(i16);
  }
  if (cell.state != CellState::value && cell.state != CellState::cut) {
    refuse_missing_value(name_, cell.state);
  }
  const size_t start = values_.size();
  try {
    append_value(cell.bytes);
  } catch (InputError& error) {
    error.add_context(fmt::format("column \"{}\"", name_));
    throw;
  }
  return close_value(start);
}

size_t ParquetColumn::add_number(i64 number) {
  const size_t start = values_.size();
  append_number(number);
  return close_value(start);
}

size_t ParquetColumn::add_bytes(ByteView bytes) {
  values_.append(bytes);
  return close_value(values_.size() - bytes.size());
}

size_t ParquetColumn::close_value(size_t start) {
  constexpr size_t kLongestValue = (size_t{1} << 31) - (size_t{1} << 20);
  const size_t length = values_.size() - start;
  levels_.push_back(1);
  if (physical_ == Physical::BYTE_ARRAY) {
    if (length > kLongestValue) {
      throw InputError("column \"{}\" has a value too long for Parquet; use --lob limit:SIZE",
                       name_);
    }
    lengths_.push_back(length);
  }
  return length + sizeof(i16);
}

void ParquetColumn::append_value(ByteView bytes) {
  switch (form_) {
    case Form::boolean:
      return values_.append_value(bytes[0] != 0);
    case Form::integer:
      return append_number(read_integer(bytes));
    case Form::decimal:
      return append_number(read_decimal(type_, bytes).units);
    case Form::floating:
      return physical_ == Physical::FLOAT
                 ? values_.append_value(static_cast<float>(read_float(bytes)))
                 : values_.append_value(read_float(bytes));
    case Form::days:
      return append_number(read_date_time(type_, bytes).days);
    case Form::microseconds:
      return append_number(read_date_time(type_, bytes).unix_microseconds());
    case Form::nanoseconds:
      return append_number(i128{read_date_time(type_, bytes).unix_ticks()} * 100);
    case Form::utf8:
      return append_utf8(values_, type_, bytes);
    case Form::bytes:
      return values_.append(bytes);
    case Form::text_form:
      return append_text(values_, type_, bytes);
    case Form::variant_json:
      return values_.append(native_json_value(type_, bytes, srid_));
    case Form::wkb:
      return append_shape(bytes);
    case Form::srid:
      return append_number(read_srid(type_, bytes, srid_));
  }
}

void ParquetColumn::append_number(i128 number) {
  if (physical_ == Physical::FIXED_LEN_BYTE_ARRAY) {
    values_.append_value(__builtin_bswap64(static_cast<u64>(number >> 64)));
    values_.append_value(__builtin_bswap64(static_cast<u64>(number)));
  } else if (physical_ == Physical::INT32 && number == static_cast<i32>(number)) {
    values_.append_value(static_cast<i32>(number));
  } else if (physical_ == Physical::INT64 && number == static_cast<i64>(number)) {
    values_.append_value(static_cast<i64>(number));
  } else {
    throw InputError("{}",
                     form_ == Form::nanoseconds
                         ? "nanoseconds span only the years 1677 to 2262; use --fine-times text"
                         : "a value has more digits than its type allows");
  }
}

void ParquetColumn::append_shape(ByteView bytes) {
  constexpr i32 kWgs84 = 4326;
  append_ewkb(values_, type_, bytes, srid_, false);
  all_wgs84_ &= read_srid(type_, bytes, srid_) == kWgs84;
  all_simple_ &= !has_curves_or_measures(type_, bytes);
}

void ParquetColumn::write(parquet::ColumnWriter& writer) {
  BudgetedArray<parquet::ByteArray> strings;
  BudgetedArray<parquet::FixedLenByteArray> decimals;
  const u8* next = values_.data();
  switch (physical_) {
    case Physical::BOOLEAN:
      write_values<parquet::BoolWriter>(writer, levels_, next);
      break;
    case Physical::INT32:
      write_values<parquet::Int32Writer>(writer, levels_, next);
      break;
    case Physical::INT64:
      write_values<parquet::Int64Writer>(writer, levels_, next);
      break;
    case Physical::FLOAT:
      write_values<parquet::FloatWriter>(writer, levels_, next);
      break;
    case Physical::DOUBLE:
      write_values<parquet::DoubleWriter>(writer, levels_, next);
      break;
    case Physical::FIXED_LEN_BYTE_ARRAY:
      for (; next != values_.view().end(); next += kWideDecimalSize) {
        decimals.push_back(parquet::FixedLenByteArray(next));
      }
      write_values<parquet::FixedLenByteArrayWriter>(writer, levels_, decimals.begin());
      break;
    default:
      next = next != nullptr ? next : reinterpret_cast<const u8*>("");
      for (const u32 length : lengths_) {
        strings.push_back({length, std::exchange(next, next + length)});
      }
      write_values<parquet::ByteArrayWriter>(writer, levels_, strings.begin());
  }
  levels_ = {};
  lengths_ = {};
  values_ = {};
}

// Without "crs", GeoParquet means longitude and latitude on WGS 84; null means that it is not told.
std::optional<std::string> ParquetColumn::geo_metadata() const {
  if (form_ != Form::wkb || !all_simple_) {
    return std::nullopt;
  }
  const bool is_geography = type_.id == SqlType::geography;
  return fmt::format(R"({{"encoding":"WKB","geometry_types":[],"edges":"{}"{}}})",
                     is_geography ? "spherical" : "planar", all_wgs84_ ? "" : R"(,"crs":null)");
}

}  // namespace trnkit
