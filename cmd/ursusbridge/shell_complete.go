package main

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/sqlc-dev/darkwing/token"

	"github.com/ursusbridge/ursusbridge/internal/base/notice"
	"github.com/ursusbridge/ursusbridge/internal/base/sqltext"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/engine"
	"github.com/ursusbridge/ursusbridge/internal/engine/catalog"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
	"github.com/ursusbridge/ursusbridge/internal/formats/fileio"
)

// lookupTimeout keeps a large file or a distant catalog from freezing the prompt.
const lookupTimeout = 2 * time.Second

var (
	keywords = strings.Fields(`ATTACH BEGIN BETWEEN COMMIT COPY CREATE DELETE DESCRIBE DISTINCT DROP EXPLAIN FROM GROUP
		HAVING INSERT JOIN LIMIT ORDER ROLLBACK SELECT SUMMARIZE TABLE UNION UPDATE VALUES WHERE`)
	// tableLeaders are the words that a table's name follows.
	tableLeaders = strings.Fields("copy describe from into join summarize table update view")

	lastWord      = regexp.MustCompile(`[\pL\d_]*$`)
	lastQualifier = regexp.MustCompile(identifierPattern + `\.$`)
	plainName     = regexp.MustCompile(`^[\pL_][\pL\d_]*$`)
)

// completer suggests names. What it has looked up lasts until the next statement runs.
type completer struct {
	start   func(ctx context.Context, sql string) (column.Stream, error)
	tables  []plan.Name
	columns map[string][]string // by the SQL that follows FROM; nil until the tables are listed
}

func (c *completer) forget() { c.columns = nil }

// complete takes a whole statement, and its current line up to the cursor. It returns the words that could end that
// line, and the part of the line before them.
func (c *completer) complete(ctx context.Context, statement, line string) (head string, choices []string) {
	qualifier, word := splitLastWord(line)
	head = strings.TrimSuffix(line, word)
	inString := strings.Count(head, "'")%2 == 1
	var previous string
	if earlier := strings.Fields(head); len(earlier) > 0 {
		previous = strings.ToLower(earlier[len(earlier)-1])
	}
	wantsTable := slices.Contains(tableLeaders, previous)
	switch {
	case inString:
		return head, nil
	case word == "" && qualifier == "" && !wantsTable:
		return head, []string{" "} // This tab is likely to be the indentation of pasted text.
	}

	ctx, cancel := context.WithTimeout(notice.To(ctx, func(string) {}), lookupTimeout)
	defer cancel()
	names := c.tableNames(ctx, qualifier)
	if !wantsTable && (qualifier == "" || len(names) == 0) {
		names = append(names, c.columnNames(ctx, tokensOf(statement), qualifier)...)
	}
	prefix := strings.ToLower(strings.TrimPrefix(word, `"`))
	for _, name := range names {
		if strings.HasPrefix(strings.ToLower(name), prefix) && printable(name, "") == name {
			choices = append(choices, spellName(name, strings.HasPrefix(word, `"`)))
		}
	}
	// The editor replaces the word by what all choices start with, so they must not differ in its case or quotes.
	differsFromWord := func(choice string) bool { return !strings.HasPrefix(choice, word) }
	if exact := slices.DeleteFunc(slices.Clone(choices), differsFromWord); len(exact) > 0 {
		choices = exact
	}
	if len(choices) == 0 && qualifier == "" && word != "" {
		choices = keywordsAfter(word)
	}
	slices.Sort(choices)
	return head, slices.Compact(choices)
}

// splitLastWord returns the end of a line, such as the "na" of "SELECT t.na", and its qualifier without quotes.
func splitLastWord(line string) (qualifier, word string) {
	word = lastWord.FindString(line)
	if inQuotes := strings.Count(line, `"`)%2 == 1; inQuotes {
		word = line[strings.LastIndexByte(line, '"'):]
	}
	qualifier = lastQualifier.FindString(strings.TrimSuffix(line, word))
	return strings.Trim(qualifier, `".`), word
}

func spellName(name string, quoted bool) string {
	if quoted || !plainName.MatchString(name) || token.Categories(name).Has(token.KeywordReserved) {
		return sqltext.Name(name)
	}
	return name
}

// keywordsAfter returns the keywords that start with a word, in that word's letter case.
func keywordsAfter(word string) (found []string) {
	for _, keyword := range keywords {
		if !strings.HasPrefix(keyword, strings.ToUpper(word)) {
			continue
		}
		if word == strings.ToLower(word) {
			keyword = strings.ToLower(keyword)
		}
		found = append(found, keyword)
	}
	return found
}

func isLocal(t plan.Name) bool {
	return t.Catalog == engine.MainCatalog || t.Catalog == engine.TempCatalog
}

// tableNames returns the catalogs, schemas and tables that may follow a qualifier, or stand without one.
func (c *completer) tableNames(ctx context.Context, qualifier string) (names []string) {
	if c.columns == nil {
		c.columns = map[string][]string{}
		c.tables = c.listTables(ctx)
	}
	for _, t := range c.tables {
		switch {
		case qualifier == "" && !isLocal(t):
			names = append(names, t.Catalog)
		case qualifier == "" && t.Schema != catalog.DefaultSchema:
			names = append(names, t.Schema)
		case qualifier == "" || strings.EqualFold(qualifier, t.Schema):
			names = append(names, t.Table)
		case strings.EqualFold(qualifier, t.Catalog):
			names = append(names, t.Schema)
		}
	}
	return names
}

// listTables returns as many as it could get.
func (c *completer) listTables(ctx context.Context) (tables []plan.Name) {
	rows, err := c.start(ctx, "SELECT table_catalog, table_schema, table_name FROM information_schema.tables")
	if err != nil {
		return nil
	}
	defer rows.Close()
	for {
		b, err := rows.Next()
		if err != nil || b == nil {
			return tables
		}
		b = b.Map(b.Len, (*column.Vector).Expand)
		for row := range b.Len {
			name := plan.Name{Catalog: b.Cols[0].Text(row), Schema: b.Cols[1].Text(row), Table: b.Cols[2].Text(row)}
			tables = append(tables, name)
		}
	}
}

// columnNames returns the columns of the table that the qualifier names, or else of the tables and files that the
// statement names, or else of all local tables.
func (c *completer) columnNames(ctx context.Context, statement []token.Token, qualifier string) (names []string) {
	words := map[string]bool{}
	for _, t := range statement {
		words[strings.ToLower(strings.Trim(t.Text, `"`))] = true
	}
	sources := c.tablesWhere(func(t plan.Name) bool { return strings.EqualFold(t.Table, qualifier) })
	if len(sources) == 0 {
		sources = c.tablesWhere(func(t plan.Name) bool { return words[strings.ToLower(t.Table)] })
		for _, path := range slices.DeleteFunc(pathsIn(statement), fileio.IsStdin) {
			sources = append(sources, sqltext.Literal(path))
		}
	}
	if len(sources) == 0 {
		sources = c.tablesWhere(isLocal)
	}
	for _, source := range sources {
		if _, known := c.columns[source]; !known {
			c.columns[source] = c.listColumns(ctx, source)
		}
		names = append(names, c.columns[source]...)
	}
	return names
}

// tablesWhere returns the SQL names of the tables that pass a test.
func (c *completer) tablesWhere(wanted func(plan.Name) bool) (sources []string) {
	for _, t := range c.tables {
		if wanted(t) {
			sources = append(sources, sqltext.Name(t.Catalog)+"."+sqltext.Name(t.Schema)+"."+sqltext.Name(t.Table))
		}
	}
	return sources
}

func (c *completer) listColumns(ctx context.Context, source string) (names []string) {
	rows, err := c.start(ctx, "FROM "+source+" LIMIT 0")
	if err != nil {
		return nil
	}
	defer rows.Close()
	fields, _ := rows.Fields()
	for _, f := range fields {
		names = append(names, f.Name)
	}
	return names
}
