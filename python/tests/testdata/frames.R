# A registered frame outlives R's own references, and its result outlives the database.
db <- adbc_database_init(adbc_driver("ursus"))
con <- adbc_connection_init(db)
run <- function(frame, ...) {
  statement <- adbc_statement_init(con, ...)
  if (!is.null(frame)) adbc_statement_bind_stream(statement, frame)
  adbc_statement_execute_query(statement)
  adbc_statement_release(statement)
}
numbers <- function() data.frame(x = sqrt(1:100000), k = rep(c("a", "b"), 50000))

run(numbers(), ursus.register = "numbers")
invisible(gc())
run(read_adbc(con, "FROM numbers"), ursus.write = "numbers", ursus.write.partition_by = '["k"]')
result <- read_adbc(con, "FROM numbers")$get_next()
run(NULL, ursus.unregister = "numbers")
adbc_connection_release(con)
adbc_database_release(db)
invisible(gc())
stopifnot(identical(as.data.frame(result), numbers()))
cat("passed\n")
