# Stands in for the functions of adbcdrivermanager that the examples use, and runs a script against them.
# Usage: Rscript manager.R manager.so script.R
arguments <- commandArgs(trailingOnly = TRUE)
dyn.load(arguments[1])

here <- dirname(sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE)))
library <- function(package) {
  package <- as.character(substitute(package))
  if (package == "adbi") {
    source(file.path(here, "adbi.R"))
  } else if (package != "adbcdrivermanager") {
    base::library(package, character.only = TRUE, warn.conflicts = FALSE)
  }
  invisible()
}
as_stream <- function(x) if (!is.null(x)) nanoarrow::as_nanoarrow_array_stream(x)

adbc_driver <- function(name) name
adbc_database_init <- function(driver, ...) {
  options <- c(driver = driver, ...)
  .Call("open_database", names(options), options)
}
adbc_connection_init <- function(db) .Call("open_connection", db)
adbc_connection_release <- function(con) invisible(.Call("release_connection", con))
adbc_database_release <- function(db) invisible(.Call("release_database", db))

write_adbc <- function(tbl, con, table) invisible(.Call("execute", con, NULL, table, as_stream(tbl), NULL))
execute_adbc <- function(con, sql, bind = NULL) invisible(.Call("execute", con, sql, NULL, as_stream(bind), NULL))
read_adbc <- function(con, sql, bind = NULL) {
  out <- nanoarrow::nanoarrow_allocate_array_stream()
  .Call("execute", con, sql, NULL, as_stream(bind), out)
  out
}

adbc_statement_init <- function(con, ...) {
  options <- c(...)
  .Call("open_statement", con, names(options), options)
}
adbc_statement_bind_stream <- function(statement, stream) invisible(.Call("bind_stream", statement, as_stream(stream)))
adbc_statement_execute_query <- function(statement) invisible(.Call("execute_update", statement))
adbc_statement_release <- function(statement) invisible(.Call("release_statement", statement))

source(arguments[2], print.eval = TRUE)
