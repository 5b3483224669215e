con <- adbc_connection_init(adbc_database_init(adbc_driver("ursus"), ursus.integer_sums = "int64"))
fetch <- function(sql) as.data.frame(read_adbc(con, sql))

start <- as.POSIXct("2024-03-30 12:00", tz = "Europe/Paris")
end <- as.POSIXct(c("2024-03-31 12:00", NA), tz = "Europe/Paris")
write_adbc(data.frame(a = start, b = end), con, "t")
span <- fetch("SELECT b - a AS span FROM t")$span
stopifnot(inherits(span, "difftime"), identical(as.numeric(span, units = "hours"), c(23, NA)))

stopifnot(read_adbc(con, "SELECT sum(1) AS s")$get_schema()$children$s$format == "l")

# docs/r.md tells users to cast an ENUM, for as long as nanoarrow fails on it.
level <- "'low'::ENUM('low', 'high')"
stopifnot(inherits(try(fetch(paste("SELECT", level)), silent = TRUE), "try-error"))
stopifnot(fetch(paste0("SELECT ", level, "::VARCHAR AS level"))$level == "low")
cat("passed\n")
