package validation

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/ursusbridge/ursusbridge/internal/testing/arrowtest"
	"github.com/ursusbridge/ursusbridge/internal/testing/testenv"
)

// example returns a page's first block of code in a language.
func example(page, language string) string {
	block := regexp.MustCompile("(?s)```" + language + "\n(.*?)```")
	return block.FindStringSubmatch(readPage(page))[1]
}

func readPage(path string) string { return string(testenv.Must(os.ReadFile(path))) }

func TestTheREADMEsGoProgram(t *testing.T) {
	dir := t.TempDir()
	source, program := filepath.Join(dir, "main.go"), filepath.Join(dir, "main")
	if err := os.WriteFile(source, []byte(example("../README.md", "go")), 0o600); err != nil {
		t.Fatal(err)
	}
	if out, err := exec.Command("go", "build", "-o", program, source).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	t.Chdir(dir)
	if out, err := exec.Command(program).CombinedOutput(); err != nil || string(out) != "1000 <nil>\n" {
		t.Errorf("%v\n%s", err, out)
	}
}

func TestTheExampleOfReadingFiles(t *testing.T) { testSQLExample(t, "../docs/files.md") }

func TestTheExampleOfLakeTables(t *testing.T) { testSQLExample(t, "../docs/lake.md") }

// testSQLExample runs a page's first block of SQL, whose last comment is the row that it gives.
func testSQLExample(t *testing.T, page string) {
	script, want, _ := strings.Cut(example(page, "sql"), "-- ")
	t.Chdir(t.TempDir())
	_, recs, err := connect(t, nil).fetch(script)
	if err != nil {
		t.Fatal(err)
	}
	wantRow := strings.ReplaceAll(strings.TrimSpace(want), ", ", " | ")
	arrowtest.SameRows(t, script, arrowtest.Rows(recs...), []string{wantRow})
}

// anchors returns the fragments that GitHub gives a page's headings.
func anchors(page string) []string {
	codeBlock := regexp.MustCompile("(?s)```.*?```")
	heading := regexp.MustCompile(`(?m)^#+ (.+)$`)
	punctuation := regexp.MustCompile(`[^\pL\pN _-]`)

	prose := codeBlock.ReplaceAllString(readPage(page), "")
	var found []string
	for _, match := range heading.FindAllStringSubmatch(prose, -1) {
		words := punctuation.ReplaceAllString(strings.ToLower(match[1]), "")
		found = append(found, strings.ReplaceAll(words, " ", "-"))
	}
	return found
}

func TestLinksLeadSomewhere(t *testing.T) {
	localLink := regexp.MustCompile(`\]\(([\w./-]*)(?:#([^)]+))?\)`)
	pages := append(testenv.Must(filepath.Glob("../docs/*.md")), testenv.Must(filepath.Glob("../*.md"))...)
	for _, page := range pages {
		for _, link := range localLink.FindAllStringSubmatch(readPage(page), -1) {
			path, anchor := link[1], link[2]
			target := page
			if path != "" {
				target = filepath.Join(filepath.Dir(page), path)
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s links to %s: %v", page, path, err)
				continue
			}
			if anchor != "" && !slices.Contains(anchors(target), anchor) {
				t.Errorf("%s links to #%s, which is no heading of %s", page, anchor, target)
			}
		}
	}
}

// The trace of a value and the recipes send the reader from file to file, so a rename must reach them.
func TestTheFilesThatGuidesNameExist(t *testing.T) {
	var paths []string
	err := filepath.WalkDir("..", func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		hidden := path != ".." && strings.HasPrefix(entry.Name(), ".")
		if entry.IsDir() && (hidden || entry.Name() == "build") {
			return fs.SkipDir
		}
		paths = append(paths, filepath.ToSlash(path))
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	sourcePath := regexp.MustCompile("`(internal/[\\w/.]+|[\\w/]+\\.(?:go|py|txt|md))`")
	for _, page := range []string{"../CONTRIBUTING.md", "../docs/architecture.md"} {
		for _, match := range sourcePath.FindAllStringSubmatch(readPage(page), -1) {
			isNamed := func(path string) bool { return strings.HasSuffix(path, "/"+match[1]) }
			if !slices.ContainsFunc(paths, isNamed) {
				t.Errorf("%s names %s, which does not exist", page, match[1])
			}
		}
	}
}
