package hive

import (
	"fmt"
	"regexp"
	"strings"
)

// Spellings is how a dataset names its directories. Writers escape different characters, and most of them replace
// a partition by its name, so a second directory for the same value would keep stale rows alive.
// DuckDB also refuses a dataset whose keys are spelled in two ways.
type Spellings struct {
	keys  map[string]string // as they are escaped, by their text
	names map[string]string // of directories, by the values on the way to them
}

// escapedBeyondASCII matches a name that Hive and Spark misread.
var escapedBeyondASCII = regexp.MustCompile(`%[89A-Fa-f][0-9A-Fa-f]`)

// SpellingsOf collects the directories above a dataset's files. When partitions are replaced their old directories
// go, so then a spelling that Spark misreads is not kept.
func SpellingsOf(files []string, replacing bool) Spellings {
	s := Spellings{keys: map[string]string{}, names: map[string]string{}}
	for _, file := range files {
		names := strings.Split(file, "/")
		route := ""
		for _, name := range names[:len(names)-1] {
			v, ok := ParseDir(name)
			if !ok {
				break
			}
			route += fmt.Sprintf("%#v", v)
			key, text, _ := strings.Cut(name, "=")
			s.keys[v.Key] = key
			_, known := s.names[route]
			if !escapedBeyondASCII.MatchString(text) || !replacing && !known {
				s.names[route] = name
			}
		}
	}
	return s
}

// Respell returns the slash-separated directories of a partition as the dataset spells them.
func (s Spellings) Respell(dir string) string {
	names := strings.Split(dir, "/")
	route := ""
	for i, name := range names {
		v, ok := ParseDir(name)
		if !ok {
			break
		}
		route += fmt.Sprintf("%#v", v)
		if there, ok := s.names[route]; ok {
			names[i] = there
		} else if key, ok := s.keys[v.Key]; ok {
			_, text, _ := strings.Cut(name, "=")
			names[i] = key + "=" + text
		}
	}
	return strings.Join(names, "/")
}
