package function

import (
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/column"
)

// sample is a type with values that are ordinary, or at an edge.
type sample struct {
	typ    *typ
	values []string
}

func words(s string) []string { return strings.Split(s, "|") }

const instants = "2024-03-10 02:30:00|2024-11-03 01:30:00|2024-03-09 12:00:00|2024-02-29 23:59:59|" +
	"1969-12-31 23:59:59|2021-01-03 00:00:00|2000-01-01 00:00:00|2023-01-31 13:04:05|1900-05-06 07:08:09|" +
	"2024-12-30 06:00:00"

var (
	point  = column.StructOf(column.Field{Name: "a", Type: tInt32}, column.Field{Name: "b", Type: tText})
	tZoned = column.TimestampOf(arrow.Microsecond, "UTC")

	samples = []sample{
		{tBool, words("true|false")},
		{tInt8, words("0|1|-1|7|-128|127|-15")},
		{tInt16, words("0|2|-1|255|-32768|32767")},
		{tInt32, words("0|1|2|3|-1|-2|5|31|233|-2147483648|2147483647")},
		{tInt64, words("0|1|2|3|-1|-2|-7|12|2024|4294967296|-9223372036854775808|9223372036854775807")},
		{tInt128, words("0|3|-1|64|18446744073709551616|-99999999999999999999|170141183460469231731687303715884105727|" +
			"-170141183460469231731687303715884105728")},
		{tUint8, words("0|1|7|128|255")},
		{tUint16, words("0|3|256|65535")},
		{tUint32, words("0|1|31|4294967295")},
		{tUint64, words("0|2|63|9223372036854775808|18446744073709551615")},
		{tFloat, words("0|-0.0|1.5|-2.5|0.1|0.0001|16777216|3e38|nan|inf")},
		{tDouble, words("0|-0.0|0.5|1|2.5|-3.5|0.1|-0.75|1000|123456.789|1e-7|1e16|1.7e308|nan|inf|-inf")},
		{column.DecimalOf(4, 1), words("0|0.5|-2.5|999.9|-999.9|15.5")},
		{column.DecimalOf(15, 2), words("0.01|-0.05|1|21168.25|9999999999999.99")},
		{column.DecimalOf(18, 0), words("0|-7|999999999999999999")},
		{column.DecimalOf(38, 10), words("0|1.5|-0.0000000001|922337203.6854775808|9999999999999999999999999999.9999999999")},
		{tText, words("|a|b|,|a,b,,c|hello world|héllo wörld, a long text|  pad\u00a0|ÀB_%|a%|_|😀e\u0301|ß|l|41|YQ==|it's")},
		{tBlob, words(`|a|\x00\xFF|a longer blob than twelve|\xC3\xA9`)},
		{tDate, words("1970-01-01|2024-02-29|2024-03-10|2023-01-31|2021-01-03|1969-12-31|1900-03-01|" +
			"0001-01-01|0044-03-15 (BC)|9999-12-31")},
		{tTime, words("00:00:00|01:02:03.5|12:00:00|23:59:59.999999")},
		{column.TimeOf(arrow.Nanosecond), words("00:00:00|13:14:15.123456")},
		{tTimestamp, words(instants + "|1969-12-31 23:59:59.25|2024-07-01 12:34:56.123456|9999-12-31 23:59:59")},
		{column.TimestampOf(arrow.Second, ""), words(instants)},
		{column.TimestampOf(arrow.Millisecond, ""), words("2024-07-01 12:34:56.123|1960-01-01 00:00:00")},
		{column.TimestampOf(arrow.Nanosecond, ""), words("2024-07-01 12:34:56.123456|1960-01-01 00:00:00")},
		{tZoned, words(instants + "|2024-11-03 05:30:00+00|2024-07-01 12:34:56.123456+05:30")},
		{tInterval, words("0 days|1 day|1 month|-1 month|30 days|90 minutes|" +
			"1 year 2 months 3 days 04:05:06.789|-2 days 3 hours|1 week|36 hours")},
		{column.ListOf(tInt32), words("[]|[1]|[3, 1, 2]|[2, NULL, 2]|[NULL]|[1, 2, 3, 4, 5]")},
		{column.ListOf(tInt64), words("[]|[1]|[2, 2, 9]|[0, -1]")},
		{column.ListOf(tBool), words("[]|[true]|[false, true, true]")},
		{column.ListOf(tDouble), words("[1, 2]|[0.5, -3]|[1]|[NULL, 1]")},
		{column.ListOf(tFloat), words("[1, 2]|[0.5, -3]")},
		{tTexts, words("[]|[a]|[b, NULL, 'a,b', '']|[hello world, a]")},
		{column.ListOf(column.ListOf(tInt32)), words("[]|[[1], NULL, [2, 3]]|[[], [NULL]]|[[1]]")},
		{column.ArrayOf(tInt32, 2), words("[1, 2]|[NULL, 3]")},
		{point, words("{a: 1, b: x}|{a: NULL, b: 'y z'}|{a: 1, b: NULL}")},
		{column.ListOf(point), words("[]|[{a: 1, b: x}, {a: 2, b: NULL}]|[{a: 1, b: x}, {a: 1, b: y}]")},
		{column.MapOf(tText, tInt32), words("{}|{a=1}|{b=NULL, a=2, l=3}")},
	}
)

// value is a sample's value, as SQL and as a vector of one row.
type value struct {
	sql    string
	vector *vector
}

func sqlName(t *typ) string {
	if t.Zone != "" {
		return "TIMESTAMPTZ"
	}
	return t.String()
}

func inZone(env *Env, t *typ) *typ {
	if t.Zone != "" {
		return column.TimestampOf(t.Unit, env.Zone)
	}
	return t
}

func valueOf(env *Env, t *typ, text string) value {
	return value{"'" + strings.ReplaceAll(text, "'", "''") + "'::" + sqlName(t),
		castTo(env, column.Strings(tText, text), inZone(env, t), false)}
}

func nullOf(env *Env, t *typ) value {
	return value{"NULL::" + sqlName(t), column.Nulls(inZone(env, t), 1)}
}

func (s sample) draw(env *Env, r *rand.Rand) value {
	if r.IntN(12) == 0 {
		return nullOf(env, s.typ)
	}
	return valueOf(env, s.typ, s.values[r.IntN(len(s.values))])
}

// samplesFor returns the samples that a parameter takes without a cast.
func samplesFor(param *typ) []sample {
	_, isPattern := patternNames[param]
	return slices.DeleteFunc(slices.Clone(samples), func(s sample) bool {
		if param == anyZoned {
			return s.typ != tZoned
		}
		return param != anyType && !s.typ.Equal(param) && (!isPattern || s.typ.Kind != param.Kind)
	})
}

// meaningful holds, for the arguments that are small languages, values that are worth more than random ones.
var meaningful = func() map[string]map[int]sample {
	text := func(s string) sample { return sample{tText, words(s)} }
	small := sample{tInt64, words("0|1|2|3|-1|-2|7|12")}
	units := text("year|quarter|month|week|day|hour|minute|second|ms|us|decade|century|millennium|isoyear")
	parts := text("year|months|week|dow|isodow|doy|epoch|hour|second|microseconds|" +
		"timezone|era|yearweek|julian|century|nonsense")
	regex := text(`l+|^h|(\w)(l+)|[,]|o\b|é|\s*|(a)|(x)?b|(|.*`)
	zones := text("UTC|Asia/Kolkata|america/new_york|Australia/Lord_Howe|Nowhere/Land")
	formats := text("%Y-%m-%d|%c|%a %A %b %B %-d %y|%H%M%S.%f %g %n|%I:%M %p %%|%j %U %W %V %G %u %w|%z|%q")
	top := sample{tInt64, words("1|2|9")}
	fraction := sample{tDouble, words("0|0.25|0.3|0.5|0.9|1|-0.25|2")}
	return map[string]map[int]sample{
		"date_part":        {0: parts},
		"date_trunc":       {0: units},
		"date_diff":        {0: units},
		"date_sub":         {0: units},
		"timezone":         {0: zones},
		"time_bucket":      {2: zones},
		"strftime":         {0: formats, 1: formats},
		"make_date":        {1: top, 2: small},
		"make_time":        {0: small, 1: small},
		"make_timestamp":   {1: top, 2: top, 3: top, 4: top},
		"make_timestamptz": {1: top, 2: top, 3: top, 4: top, 6: zones},

		"regexp_matches":        {1: regex, 2: text("i|l|s|x")},
		"regexp_full_match":     {1: regex, 2: text("i|c")},
		"~":                     {1: regex},
		"regexp_replace":        {1: regex, 2: text(`|-|<\0>|\\`), 3: text("g|i|gi")},
		"regexp_extract":        {1: regex, 3: text("i|")},
		"regexp_extract_all":    {1: regex, 3: text("i|")},
		"regexp_split_to_array": {1: regex, 2: text("i|")},
		"glob":                  {1: text("*|?|h*d|[a-c]*|[!a]*|[|*,*")},
		"like":                  {1: text("%|_|a%|%l_o%|h%d|%$%|À%"), 2: text("$||ab")},
		"ilike":                 {1: text("%|A%|%L_O%|àb%"), 2: text("$|")},

		"repeat":    {1: small},
		"lpad":      {1: {tInt32, small.values}},
		"rpad":      {1: {tInt32, small.values}},
		"substring": {1: small, 2: small},
		"left":      {1: small},
		"right":     {1: small},
		"overlay":   {2: top, 3: top},

		"list_resize":       {1: small},
		"range":             {0: small, 1: small, 2: small},
		"generate_series":   {0: small, 1: small, 2: small},
		"array_slice":       {1: small, 2: small, 3: small},
		"array_extract":     {1: small},
		"list_sort":         {1: text("ASC|desc"), 2: text("NULLS FIRST|nulls last")},
		"list_reverse_sort": {1: text("NULLS FIRST")},
		"list_aggregate":    {1: text("min|count|list|first")},
		"struct_extract":    {1: text("a|B|c")},

		"min":           {1: top},
		"max":           {1: top},
		"arg_min":       {2: top},
		"arg_max":       {2: top},
		"quantile_cont": {1: fraction},
		"quantile_disc": {1: fraction},
	}
}()

// drawSamples chooses a sample for each parameter. Parameters that take anything mostly get the same type.
func drawSamples(r *rand.Rand, name string, o overload) []sample {
	params := o.params
	if o.traits&variadic != 0 && r.IntN(2) == 0 && len(params) > 1 {
		params = params[:len(params)-1]
	}
	chosen := make([]sample, len(params))
	for i, param := range params {
		choices := samplesFor(param)
		if len(choices) == 0 {
			return nil
		}
		chosen[i] = choices[r.IntN(len(choices))]
		s, isMeaningful := meaningful[name][i]
		firstType := chosen[0].typ
		switch {
		case isMeaningful && s.typ.Equal(param):
			chosen[i] = s
		case i == 0 || r.IntN(4) == 0: // Keep the random choice.
		case param == params[i-1] && patternNames[param] != "":
			chosen[i] = chosen[i-1]
		case param == anyType && firstType.Kind == column.List:
			chosen[i] = samplesFor(firstType.Elem())[0]
		case param == anyType && firstType.Kind == column.Map:
			chosen[i] = samplesFor(tText)[0]
		}
	}
	return chosen
}
