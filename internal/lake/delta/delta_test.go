package delta

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/ursusbridge/ursusbridge/internal/lake"
)

func testFields(t testing.TB) []*lake.Field {
	field := func(name, described string) string { return `{"name":"` + name + `","type":` + described + `}` }
	inner := `{"type":"struct","fields":[` + field("x", `"long"`) + `]}`
	fields := []string{
		field("n", `"long"`), field("Full Name", `"string"`), field("f", `"float"`), field("day", `"date"`),
		field("at", `"timestamp"`), field("s", inner),
	}
	s, err := parseSchema(&metadata{Schema: `{"fields":[` + strings.Join(fields, ",") + `]}`}, &protocol{})
	require.NoError(t, err)
	return s.fields
}

func TestConditionsThatAreCertain(t *testing.T) {
	for condition, want := range map[string]string{
		"N >= 0 AND n != s.x % 2":              "c0 >= 0 and c0 != c1 % 2",
		"`full name` LIKE 'A %' OR n <=> NULL": "c0 like 'A %' or c1 is not distinct from null",
		`char_length("Full Name") == 2`:        "length ( c0 ) = 2",
		"f <= 0.1":                             "cast(c0 as double) <= 0.1",
		"day > DATE '2020-01-01'":              "c0 > date '2020-01-01'",
		"at IS NOT NULL AND year(day) > 1":     "c0 is not null and year ( c1 ) > 1",
		"s IS NULL":                            "c0 is null",
	} {
		got, err := translate(condition, testFields(t))
		require.NoError(t, err, condition)
		require.Equal(t, want, got.sql)
	}
}

func TestConditionsThatAreNotCertain(t *testing.T) {
	for _, condition := range []string{
		"n / 2 > 1", "CAST(f AS INT) > 1", "n > 1e3", "n > 1 -- 5", `n = "n"`, "`Full Name` = 'a\\n'", "upper(n) = 'A'",
		"at > '2020-01-01'", "hour(at) = 1", "at > day", "f * 3 < 1", "s = s", "n > 0) OR (true", "n.x = 1", "s.", "m > 1",
		"`Full Name` LIKE `Full Name`", "true; SELECT 1", "n IN (FROM 'secret.csv')",
	} {
		_, err := translate(condition, testFields(t))
		require.Error(t, err, condition)
	}
}

func TestTextBoundsHold(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	characters := []rune{0, 'a', 0x7f, 'é', 0xd7ff, 0xfffd, 0xffff, '😀', utf8.MaxRune}
	for range 2000 {
		var text string
		for range random.IntN(40) {
			text += string(characters[random.IntN(len(characters))])
		}
		text = text[:len(text)-random.IntN(min(len(text), 2)+1)] // as Parquet may cut its own bounds
		low := textBound(text, below).(string)
		require.True(t, utf8.ValidString(low) && low <= text)
		if high, ok := textBound(text, above).(string); ok {
			require.True(t, utf8.ValidString(high) && high >= text)
		}
	}
}

func TestRetentionProperty(t *testing.T) {
	retention := func(setting string) time.Duration {
		m := metadata{Configuration: map[string]string{"delta.deletedFileRetentionDuration": setting}}
		return m.retention()
	}
	require.Equal(t, lake.DefaultRetention, retention(""))
	require.Equal(t, 30*24*time.Hour, retention("interval 30 days"))
	require.Equal(t, 7*24*time.Hour+2*time.Hour, retention("1 WEEK 2 hours"))
	require.Greater(t, retention("a fortnight"), 365*24*time.Hour)
}

func TestPathsInTheLog(t *testing.T) {
	local, remote := &log{root: "/t"}, &log{root: "s3://b/t"}
	for uri, want := range map[string]string{
		escapePath("k=a%2Fb+c d:/é.parquet"): "/t/k=a%2Fb+c d:/é.parquet",
		"file:/x/a%20b":                      "/x/a b",
		"file:///x/a":                        "/x/a",
		"s3a://b/x":                          "s3://b/x",
	} {
		got, err := local.resolve(local.root, uri)
		require.NoError(t, err)
		require.Equal(t, want, got)
	}
	_, err := remote.resolve(remote.root, "file:/x/a")
	require.ErrorContains(t, err, "may not name the local file")
}

// FuzzLog gives one text to each of the log's parsers, of which none may panic.
func FuzzLog(f *testing.F) {
	f.Add(`{"add":{"path":"a","stats":"{\"minValues\":{\"n\":1}}"}}`)
	f.Add(`{"fields":[{"name":"a","type":{"type":"map","keyType":"decimal(3,1)","valueType":"date"}}]}`)
	f.Add("s.x > 1 AND `Full Name` LIKE 'a'")
	fields := testFields(f)
	f.Fuzz(func(t *testing.T, text string) {
		_, _ = parseCommit(t.Context(), "commit", []byte(text))
		_, _ = parseSchema(&metadata{Schema: text}, &protocol{})
		_, _ = translate(text, fields)
		_, _ = decodeZ85(text)
		eachField(fields, nil, func(path lake.Path) {
			new(schema).statsOf(text, 1, path)
			parseValue(path.Leaf().Type, text)
		})
	})
}
