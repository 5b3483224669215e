db <- adbc_database_init(adbc_driver("ursus"), uri = Sys.getenv("URI"))
con <- adbc_connection_init(db)
query <- function(...) as.data.frame(read_adbc(con, ...))
failure <- function(call) tryCatch(call, error = conditionMessage)

frame <- data.frame(
  int = c(1L, NA, 3L),
  real = c(0.5, NA, -Inf),
  flag = c(TRUE, NA, FALSE),
  text = c("a", NA, "\u00e9"),
  day = as.Date(c("1969-12-31", NA, "2001-02-03")),
  instant = as.POSIXct(c("2001-02-03 04:05:06", NA, "1969-12-31 00:00:00"), tz = "America/Lima"),
  span = as.difftime(c(1, NA, -90), units = "secs")
)
write_adbc(frame, con, "t")
stopifnot(isTRUE(all.equal(query("SELECT * FROM t"), frame)))

write_adbc(iris, con, "iris")
species <- query('SELECT "Species", count(*) AS n, sum(1) AS total FROM iris GROUP BY 1 ORDER BY 1')
stopifnot(as.character(species$Species) == levels(iris$Species), species$n == 50, species$total == 50)

# Many rows of parameters, bound before Prepare.
stopifnot(identical(query("SELECT text FROM t WHERE int = ?", bind = data.frame(x = c(3L, 2L, 1L)))$text, c("\u00e9", "a")))
stopifnot(execute_adbc(con, "INSERT INTO t (int) VALUES (?)", bind = data.frame(x = 1:5)) == 5)

# A column of nothing but NA is logical, whatever it is meant for.
blank <- data.frame(text = c(NA, NA), day = NA, instant = NA)
execute_adbc(con, "CREATE TABLE blank AS SELECT text, day, instant FROM t LIMIT 0")
stopifnot(execute_adbc(con, "INSERT INTO blank VALUES (?, ?, ?)", bind = blank) == 2)
stopifnot(execute_adbc(con, "UPDATE blank SET day = ?", bind = data.frame(day = NA)) == 2)
stopifnot(all(is.na(query("SELECT * FROM blank"))))

# R has no UUIDs, so they go in and out as text.
id <- data.frame(id = "00112233-4455-6677-8899-aabbccddeeff")
execute_adbc(con, "CREATE TABLE ids (id UUID)")
stopifnot(execute_adbc(con, "INSERT INTO ids VALUES (?)", bind = id) == 1)
stopifnot(identical(query("SELECT id::VARCHAR AS id FROM ids WHERE id = ?", bind = id)$id, id$id))

stopifnot(grepl("ALREADY_EXISTS", failure(write_adbc(frame, con, "t"))))
stopifnot(grepl("NOT_FOUND.*missing", failure(query("SELECT * FROM missing"))))

forked <- parallel::mccollect(parallel::mcparallel(failure(query("SELECT 1"))))[[1]]
stopifnot(grepl("PSOCK", forked))

# R's handler for Ctrl-C has no stack of its own. The interrupt must reach R, and leave the connection usable.
interrupted <- tryCatch(
  {
    system(sprintf("(sleep 0.3; kill -INT %d)", Sys.getpid()), wait = FALSE)
    for (i in 1:5000) {
      query("SELECT count(*) FROM range(20000000) t(i) WHERE i % 7 = 3")
      Sys.sleep(0)
    }
    FALSE
  },
  interrupt = function(condition) TRUE
)
stopifnot(interrupted, query("SELECT count(*) AS n FROM t")$n == 8)

adbc_connection_release(con)
adbc_database_release(db)
cat("passed\n")
