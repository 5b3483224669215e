package function

import (
	"context"
	"strings"
	"testing"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
)

func TestLongStepsAreCancelled(t *testing.T) {
	const rows = 20_000
	numbers := column.New(tDouble, tabulate(rows, func(i int) float64 { return float64(i * 7919 % rows) }), nil)
	for _, name := range []string{"list", "string_agg", "median", "mad", "histogram"} {
		env := &Env{}
		a := must(BindAggregate(env, name, []Arg{{Type: tDouble}}))
		state := a.New()
		state.Grow(1)
		must(0, state.Update(nil, []*vector{castTo(nil, numbers, a.Args[0], false)}, rows))
		env.Context = &countdown{Context: t.Context()}
		if _, err := state.Result(0, 1); errs.KindOf(err) != errs.Cancelled {
			t.Errorf("%s gave %v", name, err)
		}
	}
}

// countdown is a context that is cancelled once it has been polled so many times.
type countdown struct {
	context.Context
	polls int
}

func (c *countdown) Err() error {
	c.polls--
	if c.polls < 0 {
		return context.Canceled
	}
	return nil
}

// TestOneCostlyValueIsCancelled gives each call a single row, so only a poll inside that row's work can stop it.
func TestOneCostlyValueIsCancelled(t *testing.T) {
	const pollsBeforeTheWork = 8
	text := func(s string) *vector { return column.Strings(tText, s) }
	number := func(n int64) *vector { return column.Scalar(tInt64, n) }
	long := text(strings.Repeat("aaaa", 1<<20))
	short := text(strings.Repeat("ab", 2000))
	other := text(strings.Repeat("cd", 2000))
	list := must(run(nil, "range", false, number(1<<18)))
	document := must(run(nil, "to_json", false, list))
	point := castTo(nil, must(run(nil, "range", false, number(1<<20))), column.ListOf(tDouble), false)
	instant := func(s string) *vector { return castTo(nil, text(s), tTimestamp, false) }
	second := castTo(nil, text("1 second"), tInterval, false)
	for names, args := range map[string][]*vector{
		"levenshtein|damerau_levenshtein|jaro_similarity|jaro_winkler_similarity": {short, other},
		"regexp_matches|regexp_full_match|regexp_extract|regexp_extract_all":      {short, text(`(a|b){900}\d`)},
		"length|length_grapheme|upper|reverse|strip_accents|nfc_normalize|md5":    {long},
		"hex|unhex|from_base64|url_encode|url_decode|regexp_escape|to_json":       {long},
		"list_sort|list_distinct|list_reverse|list_sum|list_median|to_json":       {list},

		"hamming|jaccard":                       {long, long},
		"strpos|contains|string_split":          {long, text("b")},
		"trim|regexp_split_to_array":            {long, text("a")},
		"like|ilike":                            {short, text("%" + strings.Repeat("a_", 500) + "c%")},
		"like":                                  {long, text("%b%")},
		"glob":                                  {long, text("*a?a?b*")},
		"replace|translate|regexp_replace":      {long, text("a"), text("b")},
		"left|right|substring":                  {long, number(4 << 20)},
		"repeat":                                {short, number(1000)},
		"range":                                 {number(1 << 20)},
		"list_resize":                           {list, number(1 << 20)},
		"list_has_any|list_has_all|list_concat": {list, list},
		"list_contains|list_position":           {list, number(-1)},
		"json|json_array_length|json_valid":     {document},
		"hash":                                  {list},
		"=|<|nullif|greatest":                   {list, list},
		"list_distance|list_dot_product":        {point, point},
		"list_cosine_similarity":                {point, point},
		"generate_series":                       {instant("2000-01-01"), instant("2000-01-03"), second},
	} {
		for _, name := range words(names) {
			env := &Env{Context: &countdown{Context: t.Context(), polls: pollsBeforeTheWork}}
			if _, err := run(env, name, false, args...); errs.KindOf(err) != errs.Cancelled {
				t.Errorf("%s gave %v", name, err)
			}
		}
	}
	for _, c := range []struct {
		value *vector
		to    *typ
	}{
		{list, tText}, {list, tTexts}, {list, column.VariantType()}, {Text(list), list.Type}, {document, list.Type},
		{document, column.VariantType()},
	} {
		env := &Env{Context: &countdown{Context: t.Context(), polls: pollsBeforeTheWork}}
		s := must(BindCast(env, c.value.Type, c.to, true))
		if _, err := s.Eval([]*vector{c.value}, 1); errs.KindOf(err) != errs.Cancelled {
			t.Errorf("the cast from %s to %s gave %v", c.value.Type, c.to, err)
		}
	}
}
