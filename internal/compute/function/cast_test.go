package function

import (
	"fmt"
	"testing"

	"github.com/ursusbridge/ursusbridge/internal/column"
)

// TestCasts casts every sample to every type.
func TestCasts(t *testing.T) {
	t.Parallel()
	env := &Env{Zone: "America/New_York"}
	r := randomFor("cast")
	var questions []*question
	for _, from := range append([]sample{{tText, awkwardTexts}}, samples...) {
		values := mapped(from.values, func(s string) value { return valueOf(env, from.typ, s) })
		batch := inSomeLayout(r, vectorsOf(values))
		for _, to := range samples {
			target := inZone(env, to.typ)
			tried, err := cast(env, batch, target, true)
			if err != nil {
				continue
			}
			q := &question{Zone: env.Zone, function: "try_cast", exact: true}
			for i, v := range values {
				got := answerOf(t, tried, i, nil)
				q.add(fmt.Sprintf("TRY_CAST(%s AS %s)", v.sql, sqlName(target)), got)
				out, err := cast(env, v.vector, target, false)
				strict := answerOf(t, out, 0, err)
				differs := err == nil && strict.String() != got.String()
				onlyCastFails := err != nil && got.Text != nil && !target.IsNested()
				if differs || onlyCastFails {
					t.Errorf("%s to %s: CAST gives %s, TRY_CAST %s", v.sql, target, strict, got)
				}
			}
			if _, err := cast(env, batch.Masked(column.NewBitmap(batch.Len)), target, false); err != nil {
				t.Errorf("null slots of %s: %v", from.typ, err)
			}
			questions = append(questions, q)
		}
	}
	compareWithDuckDB(t, questions)
}

var awkwardTexts = words(
	` 12 |+1.|.5|-.5|2.5|1e2|1E-1|1e400|1_000|1__0|_1|0x1f|0b11|0x|1e|-|.|- 1|1.5.2|127.5|-128.5|-0|00012|` +
		`99999999999999999999999999999999999999999|0.000000000000000000000000000000000000000000001|` +
		`Infinity|-inf|NaN|T|No|on|` +
		`2020-1-2|2020/01/02|20-01-02|2020-02-30|2020-01-01x|2020-01-01T10:00|2020-01-01 10|` +
		`2020-01-01 10:00:00Z|2020-01-01 10:00:00.5-0330|2020-01-01 10:00:00 Europe/Paris|` +
		`2020-01-01 24:00:00|2020-01-01 10:60:00|-0001-01-01|300000-01-01|epoch|1:2|10:00:00+02|25:00:00|` +
		`1.5 years ago|1.5 weeks|1 mon 2d|-1.25 hours|@ 3 days 1:30|1 fortnight|100:00:00.5|1 day 2|1.5 quarters|` +
		`\x4|\xzz|[1,2|[ 1 , 2 ]|[1,,2]|["1", 'x']|[null, 'NULL']|[[1],[2]]|[it's, a]|` +
		`{'a': 1}|{"B": "x"}|{c: 1}|(1, x)|{a=1, a=2}|{NULL=1}|{a = 1}`)

func TestUUIDsBecomeCanonicalText(t *testing.T) {
	annotated := column.UUIDType()
	v := column.Strings(annotated, "\x00\x11\x22\x33\x44\x55\x66\x77\x88\x99\xaa\xbb\xcc\xdd\xee\xff")
	if got := Text(v).Text(0); got != "00112233-4455-6677-8899-aabbccddeeff" {
		t.Errorf("got %s", got)
	}
}
