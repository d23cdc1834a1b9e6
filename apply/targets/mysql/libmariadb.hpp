// MariaDB Connector/C, loaded on first use.
#pragma once

#include <errmsg.h>
#include <mysql.h>

#include "apply/late_library.hpp"

namespace trnkit {

#define TRNKIT_LIBMARIADB(name) TRNKIT_LATE_FUNCTION("libmariadb.so.3", name)
TRNKIT_LIBMARIADB(mysql_affected_rows);
TRNKIT_LIBMARIADB(mysql_close);
TRNKIT_LIBMARIADB(mysql_errno);
TRNKIT_LIBMARIADB(mysql_error);
TRNKIT_LIBMARIADB(mysql_fetch_lengths);
TRNKIT_LIBMARIADB(mysql_fetch_row);
TRNKIT_LIBMARIADB(mysql_field_count);
TRNKIT_LIBMARIADB(mysql_free_result);
TRNKIT_LIBMARIADB(mysql_get_socket);
TRNKIT_LIBMARIADB(mysql_get_ssl_cipher);
TRNKIT_LIBMARIADB(mysql_info);
TRNKIT_LIBMARIADB(mysql_init);
TRNKIT_LIBMARIADB(mysql_next_result);
TRNKIT_LIBMARIADB(mysql_options);
TRNKIT_LIBMARIADB(mysql_real_connect);
TRNKIT_LIBMARIADB(mysql_real_query);
TRNKIT_LIBMARIADB(mysql_server_init);
TRNKIT_LIBMARIADB(mysql_sqlstate);
TRNKIT_LIBMARIADB(mysql_use_result);
TRNKIT_LIBMARIADB(mysql_warning_count);
#undef TRNKIT_LIBMARIADB

}  // namespace trnkit
