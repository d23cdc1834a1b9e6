#include "apply/targets/postgresql/types.hpp"

namespace trnkit {
namespace {

bool is_pg_text(const std::string& type) { return type == "text" || type.starts_with("varchar"); }

}  // namespace

MappedType pg_type(const NeutralType& type) {
  switch (type.kind) {
    case Neutral::boolean:
      return {"boolean", Form::int8};
    case Neutral::uint8:
    case Neutral::int16:
      return {"smallint", Form::int16};
    case Neutral::int32:
      return {"integer", Form::int32};
    case Neutral::int64:
      return {"bigint", Form::int64};
    case Neutral::decimal:
      return {fmt::format("numeric({},{})", type.precision, type.scale), Form::pg_numeric};
    case Neutral::float32:
      return {"real", Form::float32};
    case Neutral::float64:
      return {"double precision", Form::float64};
    case Neutral::date:
      return {"date", Form::pg_date};
    case Neutral::time:
      return {"time", Form::pg_time};
    case Neutral::timestamp:
      return {"timestamp", Form::pg_timestamp};
    case Neutral::timestamp_offset:
      return {"timestamptz", Form::pg_timestamp};
    case Neutral::string:
      return {type.length == 0 ? "text" : fmt::format("varchar({})", type.length), Form::string};
    case Neutral::binary:
    case Neutral::opaque:
      return {"bytea", Form::bytes};
    case Neutral::uuid:
      return {"uuid", Form::uuid};
    default:
      return {"text", Form::string};
  }
}

void fit_to_pg(SqlTable& table) {
  constexpr size_t kMostIndexColumns = 32;
  for (SqlIndex& index : table.indexes) {
    if (index.parts.size() > kMostIndexColumns) {
      index.parts.resize(kMostIndexColumns);
      table.give_up_uniqueness(index);
    }
  }
  for (const SqlColumn& column : table.columns) {
    const SqlType type = column.source_type.id;
    if ((type == SqlType::geometry || type == SqlType::geography) && column.form == Form::text) {
      table.omissions.push_back(
          fmt::format("column {} is EWKT text, since the target has no PostGIS", column.name));
    }
  }
}

void adapt_to_pg(SqlColumn& column, const FoundColumn& found) {
  if (found.type == column.type) {
    return;
  }
  if (column.form == Form::ewkb && is_pg_text(found.type)) {
    column.form = Form::text;
    column.type = "text";
  }
  const NeutralType source = neutral_type(column.source_type);
  const u32 length = type_arguments(found.type).first;
  const bool pads_alike =
      found.type.starts_with("character(") && source.padded && source.length == length;
  if (is_pg_text(column.type) && (is_pg_text(found.type) || pads_alike)) {
    column.type = pads_alike ? "bpchar" : "text";
    column.most_length = length;
  } else {
    column.found_type = found.type;
  }
}

}  // namespace trnkit
