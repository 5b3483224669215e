package jsondoc

import (
	"encoding/json"
	"errors"
	"math/rand/v2"
	"strings"
	"testing"
)

// TestScannerAgreesWithTheLibraries damages documents at random. gjson and encoding/json judge what is left.
func TestScannerAgreesWithTheLibraries(t *testing.T) {
	documents := []string{
		`{"a":{"b":[1,-0.5e+3,"a long text, é"],"b":2},"0":null,"a":true}`,
		` [ [ false , { "a" : "\u00e9\n\\" } ] , { } , [ ] , 10E2 ] `,
		`{"\u0061":"\ud83d\ude00"}`, `"text"`, `0`,
		strings.Repeat("[", MaxDepth) + strings.Repeat("]", MaxDepth),
		strings.Repeat("[", MaxDepth) + "{}" + strings.Repeat("]", MaxDepth),
	}
	paths := []string{"$", "a", "$.a.b", "$.a.b[2]", "/0", "/0/1/a", "$[-1]", "$[3]", "$[#]"}
	const alphabet = "{}[]\",:\\ \t\n\x00\x1f\x7f019-+.eEudatn!#]"
	r := rand.New(rand.NewPCG(1, 2))
	scanned := 0
	for range 30_000 {
		text := documents[r.IntN(len(documents))]
		for range r.IntN(3) {
			at := r.IntN(len(text) + 1)
			inserted := alphabet[r.IntN(len(alphabet)):][:r.IntN(2)]
			text = text[:at] + inserted + text[min(at+r.IntN(2), len(text)):]
		}
		pathText := paths[r.IntN(len(paths))]
		path, err := ParsePath(pathText)
		if err != nil {
			t.Fatal(err)
		}
		err = Check(text)
		isOurRule := errors.Is(err, errDepth) || errors.Is(err, errSurrogate)
		if !isOurRule && json.Valid([]byte(text)) != (err == nil) {
			t.Fatalf("%q: encoding/json disagrees with %v", text, err)
		}
		if _, isValid := Path(nil).scan([]byte(text), func(int) {}); isValid != (err == nil) {
			t.Fatalf("%q: without a path, the scanner disagrees with %v", text, err)
		}
		found, ok := path.scan([]byte(text), func(int) {})
		if !ok {
			continue
		}
		scanned++
		if err != nil || found != path.Find(Root(text), func(int) {}) {
			t.Fatalf("%q at %s: the scanner found %q, and the check gave %v", text, pathText, found, err)
		}
	}
	if scanned < 6_000 {
		t.Errorf("the scanner took only %d documents", scanned)
	}
}

func TestLongDocumentsAreJudgedAsShortOnes(t *testing.T) {
	padding := strings.Repeat(" ", progressBytes)
	for text, want := range map[string]error{
		`[1]`:        nil,
		`[1`:         errSyntax,
		`["\ud800"]`: errSyntax,

		strings.Repeat("[", MaxDepth) + strings.Repeat("]", MaxDepth):        nil,
		strings.Repeat("[", MaxDepth) + "[]" + strings.Repeat("]", MaxDepth): errDepth,
		strings.Repeat("[", MaxDepth) + "{}" + strings.Repeat("]", MaxDepth): errDepth,
	} {
		if err := CheckLong([]byte(text+padding), func(int) {}); !errors.Is(err, want) {
			t.Errorf("%.20s gave %v", text, err)
		}
	}
}

// The metadata of an Iceberg table with a hundred snapshots is this long.
func TestMembersOfALongDocument(t *testing.T) {
	list := "[" + strings.Repeat(`{"a":1},`, progressBytes) + `{"a":2}]`
	members, err := Members([]byte(`{"list":` + list + `,"n":7}`))
	if err != nil || len(members) != 2 || members[0].Last != `{"a":2}` {
		t.Errorf("found %d members, and %v", len(members), err)
	}
}
