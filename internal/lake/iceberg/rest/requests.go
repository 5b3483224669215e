package rest

import (
	"context"
	"encoding/json"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
)

// Object is the JSON of a request, or a part of it.
type Object = map[string]any

// Namespace has the levels of a namespace's name.
type Namespace []string

// Name is a table's.
type Name struct {
	Namespace Namespace `json:"namespace"`
	Table     string    `json:"name"`
}

// Table is what a catalog tells of a table.
type Table struct {
	MetadataLocation string          `json:"metadata-location"`
	Metadata         json.RawMessage `json:"metadata"`
	// Config holds secrets, if the catalog vends credentials.
	Config      map[string]string `json:"config"`
	Credentials []struct {
		Prefix string            `json:"prefix"`
		Config map[string]string `json:"config"`
	} `json:"storage-credentials"`
}

// ConfigFor returns the settings with which to reach a file of a table.
func (c *Client) ConfigFor(t *Table, path string) map[string]string {
	var vended map[string]string
	longest := -1
	for _, credential := range t.Credentials {
		if strings.HasPrefix(path, credential.Prefix) && len(credential.Prefix) > longest {
			vended = credential.Config
			longest = len(credential.Prefix)
		}
	}
	return merged(c.defaults, t.Config, vended)
}

// merged lets the later maps win.
func merged(all ...map[string]string) map[string]string {
	out := map[string]string{}
	for _, settings := range all {
		maps.Copy(out, settings)
	}
	return out
}

// escape keeps a name within its step of a path. Servers read a plus sign as a space, and resolve dots.
func escape(name string) string {
	if strings.Trim(name, ".") == "" {
		return strings.ReplaceAll(name, ".", "%2E")
	}
	return strings.ReplaceAll(url.QueryEscape(name), "+", "%20")
}

func (c *Client) namespacePath(ns Namespace) string {
	return "namespaces/" + escape(strings.Join(ns, c.separator))
}

func (c *Client) tablePath(name Name) string {
	return c.namespacePath(name.Namespace) + "/tables/" + escape(name.Table)
}

type page struct {
	Namespaces  []Namespace `json:"namespaces"`
	Identifiers []Name      `json:"identifiers"`
	Next        string      `json:"next-page-token"`
}

// list joins the pages of a listing.
func (c *Client) list(ctx context.Context, path string, query url.Values) (all page, err error) {
	seen := map[string]bool{}
	for {
		var p page
		if err := c.get(ctx, path, query, &p); err != nil {
			return all, err
		}
		all.Namespaces = append(all.Namespaces, p.Namespaces...)
		all.Identifiers = append(all.Identifiers, p.Identifiers...)
		switch {
		case p.Next == "":
			return all, nil
		case seen[p.Next]:
			return all, errs.New(errs.IO, "the catalog at %s repeats a page of a listing", c.config.Endpoint)
		}
		seen[p.Next] = true
		query.Set("pageToken", p.Next)
	}
}

// Namespaces lists those at every level.
func (c *Client) Namespaces(ctx context.Context) ([]Namespace, error) {
	top, err := c.list(ctx, "namespaces", url.Values{})
	all := top.Namespaces
	for i := 0; i < len(all) && err == nil; i++ {
		parent := all[i]
		var below page
		below, err = c.list(ctx, "namespaces", url.Values{"parent": {strings.Join(parent, c.separator)}})
		// A catalog that has only one level may refuse the question, or ignore it.
		if kind := errs.KindOf(err); kind == errs.Invalid || kind == errs.NotFound || kind == errs.Denied {
			err = nil
		}
		for _, child := range below.Namespaces {
			if len(child) > len(parent) && slices.Equal(child[:len(parent)], parent) {
				all = append(all, child)
			}
		}
	}
	slices.SortFunc(all, slices.Compare)
	return slices.CompactFunc(all, slices.Equal), err
}

// Tables lists the tables of a namespace.
func (c *Client) Tables(ctx context.Context, ns Namespace) (names []string, err error) {
	all, err := c.list(ctx, c.namespacePath(ns)+"/tables", url.Values{})
	for _, name := range all.Identifiers {
		names = append(names, name.Table)
	}
	return names, err
}

// CreateNamespace makes a namespace.
func (c *Client) CreateNamespace(ctx context.Context, ns Namespace) error {
	return c.send(ctx, http.MethodPost, "namespaces", Object{"namespace": ns, "properties": Object{}}, nil)
}

// DropNamespace drops a namespace that is empty.
func (c *Client) DropNamespace(ctx context.Context, ns Namespace) error {
	return c.send(ctx, http.MethodDelete, c.namespacePath(ns), nil, nil)
}

// Load fetches a table's current metadata.
func (c *Client) Load(ctx context.Context, name Name) (*Table, error) {
	t := &Table{}
	return t, c.get(ctx, c.tablePath(name), nil, t)
}

// Stage has the catalog choose the location of a new table, which a Commit then creates.
func (c *Client) Stage(ctx context.Context, name Name, definition Object) (*Table, error) {
	request := Object{"name": name.Table, "stage-create": true}
	maps.Copy(request, definition)
	t := &Table{}
	return t, c.send(ctx, http.MethodPost, c.namespacePath(name.Namespace)+"/tables", request, t)
}

// Commit applies the updates, if the table meets the requirements. If it does not, the status is 409.
func (c *Client) Commit(ctx context.Context, name Name, requirements, updates []Object) error {
	request := Object{"identifier": name, "requirements": requirements, "updates": updates}
	return c.send(ctx, http.MethodPost, c.tablePath(name), request, nil)
}

// DropTable takes a table out of the catalog, without asking for its files to be deleted.
func (c *Client) DropTable(ctx context.Context, name Name) error {
	return c.send(ctx, http.MethodDelete, c.tablePath(name), nil, nil)
}
