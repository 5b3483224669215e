package postgres

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
)

// plan is what EXPLAIN says of a query. It shows what the text does not: the partitions and children of a table, the
// conditions of row security, and the functions behind the syntax.
type plan struct {
	tables      []tableName
	expressions []string
	writes      bool
	onlyScans   bool // it reads whole tables from start to end, and treats each row by itself
}

type tableName struct {
	Schema string `json:"Schema"`
	Name   string `json:"Relation Name"`
}

type planNode struct {
	tableName
	Type          string     `json:"Node Type"`
	Relationship  string     `json:"Parent Relationship"`
	Output        []string   `json:"Output"`
	Filter        string     `json:"Filter"`
	OneTimeFilter string     `json:"One-Time Filter"`
	Children      []planNode `json:"Plans"`
}

var (
	scanNodes = []string{"Seq Scan", "Append", "Gather", "Result"}
	// inputRelationships leave out subqueries.
	inputRelationships = []string{"", "Outer", "Member"}
)

func (s *Session) explain(ctx context.Context, sql string) (*plan, error) {
	text, err := s.fetchValue(ctx, "EXPLAIN (VERBOSE, COSTS OFF, FORMAT JSON) "+sql)
	if err != nil {
		return nil, err
	}
	var roots []struct{ Plan planNode }
	if err := json.Unmarshal([]byte(text), &roots); err != nil {
		return nil, errs.New(errs.IO, "cannot read PostgreSQL's plan for the query: %w", err)
	}
	p := &plan{onlyScans: true}
	for _, root := range roots {
		p.add(root.Plan)
	}
	return p, nil
}

func (p *plan) add(node planNode) {
	if node.Name != "" {
		p.tables = append(p.tables, node.tableName)
	}
	if node.Type == "ModifyTable" {
		p.writes = true
	}
	if !slices.Contains(scanNodes, node.Type) || !slices.Contains(inputRelationships, node.Relationship) {
		p.onlyScans = false
	}
	p.expressions = append(p.expressions, node.Output...)
	p.expressions = append(p.expressions, node.Filter, node.OneTimeFilter)
	for _, child := range node.Children {
		p.add(child)
	}
}

// tableNames lists the first few tables, for a message.
func (p *plan) tableNames() string {
	const most = 3
	var names []string
	for _, table := range p.tables[:min(len(p.tables), most)] {
		names = append(names, table.Schema+"."+table.Name)
	}
	if len(p.tables) > most {
		names = append(names, "others")
	}
	return strings.Join(slices.Compact(names), ", ")
}

// calls returns the names of the functions in the plan's expressions, and whether a keyword there reads the clock.
func (p *plan) calls() (functions []string, readsClock bool) {
	functions = []string{}
	for _, expression := range p.expressions {
		tokens := tokenize(expression)
		for i, t := range tokens {
			if t.is("current_date", "current_time", "current_timestamp", "localtime", "localtimestamp") {
				readsClock = true
			}
			if t.isName() && i+1 < len(tokens) && tokens[i+1].is("(") {
				functions = append(functions, t.name())
			}
		}
	}
	slices.Sort(functions)
	return slices.Compact(functions), readsClock
}
