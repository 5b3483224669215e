package function

import (
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/scalar/chrono"
)

func newLayout(format string) chrono.Layout { return must(chrono.NewLayout(format)) }

func bindStrftime(c *call) evaluator {
	layouts := compiled(c, 1, newLayout)
	zoned := c.types[0].Zone != ""
	return func(m *Meter, args []*vector, n int) *vector {
		layout := layouts(args)
		times := read[time.Time](args[0])
		return appendRows(m, tText, allValid(args, n), n, func(dst []byte, i int) []byte {
			return layout(i).Append(dst, times.at(i), zoned)
		})
	}
}

// strptime returns the overloads of strptime or, with try, of try_strptime.
func strptime(try bool) []overload {
	bind := func(c *call) evaluator { return bindStrptime(c, try) }
	return []overload{sig(bind, nil, tText, tText), sig(bind, nil, tText, tTexts)}
}

func bindStrptime(c *call, try bool) evaluator {
	var formats []string
	if c.types[1].Kind == column.List {
		formats = fixedTexts(c, 1)
	} else if !c.isNull(1) {
		formats = []string{fixed[string](c, 1)}
	}
	layouts := mapped(formats, newLayout)
	t := column.TimestampOf(arrow.Microsecond, "")
	for _, l := range layouts {
		if l.Has("n") {
			t.Unit = arrow.Nanosecond
		}
		if l.Has("zZ") {
			t.Zone = c.env.zone()
		}
	}
	c.result = t
	zone := zoneOf(t)
	return func(m *Meter, args []*vector, n int) *vector {
		return strictRows(m, t, args, n, func(i int) (int64, bool) {
			for _, l := range layouts {
				reading, ok := l.Parse(args[0].Text(i))
				if !ok {
					continue
				}
				if ticks, ok := chrono.Ticks(reading.In(zone), t.Unit); ok {
					return ticks, true
				}
			}
			if !try {
				fail("cannot read %s as a %s in the format %s", show(args[0], i), t, show(args[1], i))
			}
			return 0, false
		})
	}
}
