package hive

import (
	"regexp"
	"strings"
)

// Respell returns the slash-separated directories of new partitions as a dataset of these files spells them.
//
// Writers escape different characters, and most of them replace a partition by its name, so a second directory for the
// same value would keep stale rows alive. DuckDB also refuses a dataset whose keys are spelled in two ways.
// When partitions are replaced their old directories go, so then a spelling that Spark misreads is not kept.
func Respell(dirs, files []string, replacing bool) []string {
	s := spellings{keys: map[string]string{}, names: map[Route]string{}}
	for _, dir := range dirs {
		var route Route
		for v := range Values(dir + "/") {
			route = route.Into(v)
			s.names[route] = ""
		}
	}
	for _, file := range files {
		s.learn(file, replacing)
	}
	respelled := make([]string, len(dirs))
	for i, dir := range dirs {
		respelled[i] = s.respell(dir)
	}
	return respelled
}

// spellings is how a dataset names its directories.
type spellings struct {
	keys  map[string]string // as they are escaped, by their text
	names map[Route]string  // of the directories that are asked for; empty until one is found
}

// escapedBeyondASCII matches a name that Hive and Spark misread.
var escapedBeyondASCII = regexp.MustCompile(`%[89A-Fa-f][0-9A-Fa-f]`)

func (s spellings) learn(file string, replacing bool) {
	var route Route
	for name := range strings.SplitSeq(dirPart(file), "/") {
		v, ok := ParseDir(name)
		if !ok {
			break
		}
		route = route.Into(v)
		key, text, _ := strings.Cut(name, "=")
		s.keys[v.Key] = key
		found, isAskedFor := s.names[route]
		if isAskedFor && (!replacing && found == "" || !escapedBeyondASCII.MatchString(text)) {
			s.names[route] = name
		}
	}
}

func (s spellings) respell(dir string) string {
	names := strings.Split(dir, "/")
	var route Route
	for i, name := range names {
		v, ok := ParseDir(name)
		if !ok {
			break
		}
		route = route.Into(v)
		if there := s.names[route]; there != "" {
			names[i] = there
		} else if key, ok := s.keys[v.Key]; ok {
			_, text, _ := strings.Cut(name, "=")
			names[i] = key + "=" + text
		}
	}
	return strings.Join(names, "/")
}
