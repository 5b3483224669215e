# Ingests a data frame, queries it, and writes it to cars.parquet. Run `make install` first.
library(adbcdrivermanager)

db <- adbc_database_init(adbc_driver("ursus"))
con <- adbc_connection_init(db)

write_adbc(mtcars, con, "cars")

sql <- "SELECT cyl, max(mpg) AS best FROM cars WHERE hp > ? GROUP BY cyl ORDER BY cyl"
print(as.data.frame(read_adbc(con, sql, bind = data.frame(hp = 100))))

execute_adbc(con, "COPY cars TO 'cars.parquet' (OVERWRITE)")

adbc_connection_release(con)
adbc_database_release(db)
