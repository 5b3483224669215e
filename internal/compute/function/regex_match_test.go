package function

import (
	"reflect"
	"strings"
	"testing"
)

// TestInterruptibleSearchesAgreeWithRegexp makes short texts count as long, in part or in whole.
func TestInterruptibleSearchesAgreeWithRegexp(t *testing.T) {
	r := randomFor("regex")
	letters := []string{"a", "a", "b", "é", " ", "\n"}
	for _, pattern := range []string{
		``, `a`, `ab+`, `aa*é`, `a*`, `a*b|a`, `(a)|(b)`, `(a)(é)?`, `^a`, `^a|b$`, `(?m)^a*`, `\ba`, `\B`, `\b`, `$`, `é*`,
		`(?i)A(B){0}`, `\Qa `, `a*?`, `(?s).\b.`, `^ab$`, `(^a)+`, `a|ab`,
	} {
		for _, longest := range []bool{false, true} {
			re := newRegex(&Meter{}, pattern, longest)
			for range 200 {
				re.work = maxQuickWork/(1+r.IntN(6)) + 1
				s := []byte(strings.Join(tabulate(r.IntN(12), func(int) string { return letters[r.IntN(len(letters))] }), ""))
				var got [][]int
				re.each(&Meter{}, s, func(match []int) { got = append(got, match) })
				want := re.re.FindAllSubmatchIndex(s, -1)
				if !reflect.DeepEqual(got, want) || re.matches(&Meter{}, s) != (want != nil) {
					t.Fatalf("%q in %q: %v, want %v", pattern, s, got, want)
				}
			}
		}
	}
}
