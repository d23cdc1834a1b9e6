// libpq, loaded on first use.
#pragma once

#include <libpq-fe.h>

#include "apply/late_library.hpp"

namespace trnkit {

#define TRNKIT_LIBPQ(name) TRNKIT_LATE_FUNCTION("libpq.so.5", name)
TRNKIT_LIBPQ(PQclear);
TRNKIT_LIBPQ(PQcmdTuples);
TRNKIT_LIBPQ(PQconnectdbParams);
TRNKIT_LIBPQ(PQconninfoFree);
TRNKIT_LIBPQ(PQconninfoParse);
TRNKIT_LIBPQ(PQenterPipelineMode);
TRNKIT_LIBPQ(PQerrorMessage);
TRNKIT_LIBPQ(PQescapeLiteral);
TRNKIT_LIBPQ(PQexec);
TRNKIT_LIBPQ(PQexitPipelineMode);
TRNKIT_LIBPQ(PQfinish);
TRNKIT_LIBPQ(PQfreemem);
TRNKIT_LIBPQ(PQgetCopyData);
TRNKIT_LIBPQ(PQgetResult);
TRNKIT_LIBPQ(PQgetvalue);
TRNKIT_LIBPQ(PQnfields);
TRNKIT_LIBPQ(PQntuples);
TRNKIT_LIBPQ(PQpipelineSync);
TRNKIT_LIBPQ(PQputCopyData);
TRNKIT_LIBPQ(PQputCopyEnd);
TRNKIT_LIBPQ(PQresultErrorField);
TRNKIT_LIBPQ(PQresultStatus);
TRNKIT_LIBPQ(PQsendPrepare);
TRNKIT_LIBPQ(PQsendQueryParams);
TRNKIT_LIBPQ(PQsendQueryPrepared);
TRNKIT_LIBPQ(PQsetNoticeProcessor);
TRNKIT_LIBPQ(PQsocket);
TRNKIT_LIBPQ(PQstatus);
#undef TRNKIT_LIBPQ

}  // namespace trnkit
