# Stands in for adbi: a DBI backend over the functions of manager.R, through which the real DBI and dbplyr run.
setClass("AdbiDriver", contains = "DBIDriver", slots = c(driver = "ANY"))
setClass("AdbiConnection", contains = "DBIConnection", slots = c(database = "ANY", connection = "ANY"))
setClass("AdbiResult", contains = "DBIResult", slots = c(rows = "data.frame"))

adbi <- function(driver) new("AdbiDriver", driver = driver)
registerS3method("dbplyr_edition", "AdbiConnection", function(con) 2L, asNamespace("dbplyr"))

setMethod("dbConnect", "AdbiDriver", function(drv, ...) {
  database <- adbc_database_init(drv@driver, ...)
  new("AdbiConnection", database = database, connection = adbc_connection_init(database))
})
setMethod("dbDisconnect", "AdbiConnection", function(conn, ...) {
  adbc_connection_release(conn@connection)
  adbc_database_release(conn@database)
})
setMethod("dbWriteTable", c("AdbiConnection", "character"), function(conn, name, value, overwrite = FALSE, ...) {
  if (overwrite) execute_adbc(conn@connection, paste("DROP TABLE IF EXISTS", dbQuoteIdentifier(conn, name)))
  write_adbc(value, conn@connection, name)
})
setMethod("dbSendQuery", c("AdbiConnection", "character"), function(conn, statement, params = NULL, ...) {
  bind <- if (!is.null(params)) setNames(as.data.frame(params), seq_along(params) - 1)
  new("AdbiResult", rows = as.data.frame(read_adbc(conn@connection, statement, bind)))
})
setMethod("dbFetch", "AdbiResult", function(res, n = -1, ...) res@rows)
setMethod("dbHasCompleted", "AdbiResult", function(res, ...) TRUE)
setMethod("dbClearResult", "AdbiResult", function(res, ...) invisible(TRUE))
