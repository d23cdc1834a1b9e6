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
                                          static_cast<const Writer::T*>(values));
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
    case Neutral::timestamp_offset:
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

// Microseconds need a companion for the seventh digit. Nanoseconds end in 2262, and Spark refuses
// them.
void ParquetColumn::choose_time_form(const NeutralType& neutral, const std::string& fine_times) {
  const bool is_fine = neutral.scale > 6;
  const bool is_instant = neutral.kind == Neutral::timestamp_offset;
  if ((is_fine || is_instant) && fine_times == "text") {
    return;
  }
  const bool nanos = is_fine && fine_times == "nanos";
  const auto unit = nanos ? LogicalType::TimeUnit::NANOS : LogicalType::TimeUnit::MICROS;
  form_ = nanos ? Form::nanoseconds : Form::microseconds;
  physical_ = Physical::INT64;
  logical_ = neutral.kind == Neutral::time ? LogicalType::Time(false, unit)
                                           : LogicalType::Timestamp(is_instant, unit);
}

std::vector<ParquetColumn> ParquetColumn::companions(const TableFileSpec& spec) const {
  std::vector<ParquetColumn> columns;
  const auto add_if = [&](bool needed, const char* suffix, Form form) {
    if (needed) {
      columns.emplace_back(unused_column_name(spec.table, name_ + suffix),
                           ColumnType{SqlType::integer}, spec);
      columns.back().type_ = type_;
      columns.back().form_ = form;
    }
  };
  add_if(form_ == Form::wkb, "_srid", Form::srid);
  add_if(form_ == Form::microseconds && type_.scale > 6, "_100ns", Form::seventh_digit);
  add_if(type_.id == SqlType::datetimeoffset && form_ != Form::text_form, "_offset", Form::offset);
  return columns;
}

parquet::schema::NodePtr ParquetColumn::node() const {
  return parquet::schema::PrimitiveNode::Make(
      name_, parquet::Repetition::OPTIONAL, logical_, physical_,
      physical_ == Physical::FIXED_LEN_BYTE_ARRAY ? kWideDecimalSize : -1);
}

size_t ParquetColumn::add(const Cell& cell) {
  if (cell.state == CellState::null) {
    added_.levels.push_back(0);
    return sizeof(i16);
  }
  if (cell.state != CellState::value && cell.state != CellState::cut) {
    refuse_missing_value(name_, cell.state);
  }
  const size_t start = added_.bytes.size();
  try {
    append_value(cell.bytes);
  } catch (InputError& error) {
    error.add_context(fmt::format("column \"{}\"", name_));
    throw;
  }
  return close_value(start);
}

size_t ParquetColumn::add_number(i64 number) {
  const size_t start = added_.bytes.size();
  append_number(number);
  return close_value(start);
}

size_t ParquetColumn::add_bytes(ByteView bytes) {
  added_.bytes.append(bytes);
  return close_value(added_.bytes.size() - bytes.size());
}

size_t ParquetColumn::close_value(size_t start) {
  constexpr size_t kLongestValue = (size_t{1} << 31) - (size_t{1} << 20);
  const size_t length = added_.bytes.size() - start;
  added_.levels.push_back(1);
  if (physical_ == Physical::BYTE_ARRAY) {
    if (length > kLongestValue) {
      throw InputError("column \"{}\" has a value too long for Parquet; use --lob limit:SIZE",
                       name_);
    }
    added_.lengths.push_back(length);
  }
  return length + sizeof(i16);
}

void ParquetColumn::append_value(ByteView bytes) {
  switch (form_) {
    case Form::boolean:
      return added_.bytes.append_value(bytes[0] != 0);
    case Form::integer:
      return append_number(read_integer(bytes));
    case Form::decimal:
      return append_number(read_decimal(type_, bytes).units);
    case Form::floating:
      return physical_ == Physical::FLOAT
                 ? added_.bytes.append_value(static_cast<float>(read_float(bytes)))
                 : added_.bytes.append_value(read_float(bytes));
    case Form::days:
      return append_number(read_date_time(type_, bytes).days);
    case Form::microseconds:
      return append_number(read_date_time(type_, bytes).unix_microseconds());
    case Form::nanoseconds:
      return append_number(i128{read_date_time(type_, bytes).unix_ticks()} * 100);
    case Form::utf8:
      return append_utf8(added_.bytes, type_, bytes);
    case Form::bytes:
      return added_.bytes.append(bytes);
    case Form::text_form:
      return append_text(added_.bytes, type_, bytes);
    case Form::variant_json:
      return added_.bytes.append(native_json_value(type_, bytes, srid_));
    case Form::wkb:
      return append_shape(bytes);
    case Form::seventh_digit:
      return append_number(read_date_time(type_, bytes).ticks % 10);
    case Form::offset:
      return append_number(read_date_time(type_, bytes).offset);
    case Form::srid:
      return append_number(read_srid(type_, bytes, srid_));
  }
}

void ParquetColumn::append_number(i128 number) {
  if (physical_ == Physical::FIXED_LEN_BYTE_ARRAY) {
    added_.bytes.append_value(std::byteswap(static_cast<u64>(number >> 64)));
    added_.bytes.append_value(std::byteswap(static_cast<u64>(number)));
  } else if (physical_ == Physical::INT32 && number == static_cast<i32>(number)) {
    added_.bytes.append_value(static_cast<i32>(number));
  } else if (physical_ == Physical::INT64 && number == static_cast<i64>(number)) {
    added_.bytes.append_value(static_cast<i64>(number));
  } else {
    throw InputError("{}",
                     form_ == Form::nanoseconds
                         ? "nanoseconds span only the years 1677 to 2262; leave out --fine-times"
                         : "a value has more digits than its type allows");
  }
}

void ParquetColumn::append_shape(ByteView bytes) {
  constexpr i32 kWgs84 = 4326;
  append_ewkb(added_.bytes, type_, bytes, srid_, false);
  all_wgs84_ &= read_srid(type_, bytes, srid_) == kWgs84;
  all_simple_ &= !has_curves_or_measures(type_, bytes);
}

void ParquetColumn::write(parquet::ColumnWriter& writer) {
  BudgetedArray<parquet::ByteArray> strings;
  BudgetedArray<parquet::FixedLenByteArray> decimals;
  const u8* next = ended_.bytes.data();
  switch (physical_) {
    case Physical::BOOLEAN:
      write_values<parquet::BoolWriter>(writer, ended_.levels, next);
      break;
    case Physical::INT32:
      write_values<parquet::Int32Writer>(writer, ended_.levels, next);
      break;
    case Physical::INT64:
      write_values<parquet::Int64Writer>(writer, ended_.levels, next);
      break;
    case Physical::FLOAT:
      write_values<parquet::FloatWriter>(writer, ended_.levels, next);
      break;
    case Physical::DOUBLE:
      write_values<parquet::DoubleWriter>(writer, ended_.levels, next);
      break;
    case Physical::FIXED_LEN_BYTE_ARRAY:
      for (; next != ended_.bytes.view().end(); next += kWideDecimalSize) {
        decimals.push_back(parquet::FixedLenByteArray(next));
      }
      write_values<parquet::FixedLenByteArrayWriter>(writer, ended_.levels, decimals.begin());
      break;
    default:
      next = next != nullptr ? next : reinterpret_cast<const u8*>("");
      for (const u32 length : ended_.lengths) {
        strings.push_back({length, std::exchange(next, next + length)});
      }
      write_values<parquet::ByteArrayWriter>(writer, ended_.levels, strings.begin());
  }
  ended_.levels.clear();
  ended_.lengths.clear();
  ended_.bytes.clear();
}

void ParquetColumn::release() {
  added_ = {};
  ended_ = {};
}

std::string ParquetColumn::spark_type() const {
  if (form_ == Form::decimal) {
    const NeutralType neutral = neutral_type(type_);
    return fmt::format("decimal({},{})", neutral.precision, neutral.scale);
  }
  if (logical_->is_timestamp() && !is_foreign_to_spark()) {
    return type_.id == SqlType::datetimeoffset ? "timestamp" : "timestamp_ntz";
  }
  switch (physical_) {
    case Physical::BOOLEAN:
      return "boolean";
    case Physical::INT32:
      if (form_ == Form::integer && type_.id != SqlType::integer) {
        return "short";
      }
      return form_ == Form::days ? "date" : "integer";
    case Physical::INT64:
      return "long";
    case Physical::FLOAT:
      return "float";
    case Physical::DOUBLE:
      return "double";
    default:
      return logical_->is_none() ? "binary" : "string";
  }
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
