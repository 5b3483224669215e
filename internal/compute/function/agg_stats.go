package function

import (
	"math"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/scalar/precise"
)

func statistics() []entry {
	spread := func(names, doc string, f func(*moments) (float64, bool)) entry {
		return def(names, "round("+firstName(names)+"(n), 4)", doc, momentsOf(false, f))
	}
	pair := func(name, doc string, f func(*comoments) (float64, bool)) entry {
		return def(name, "round("+name+"(x, n), 4)", doc, comomentsOf(f))
	}
	return []entry{
		spread("var_samp, variance",
			"The sample variance.",
			func(s *moments) (float64, bool) { return s.m2 / (s.n - 1), s.n > 1 }),
		spread("var_pop",
			"The population variance.",
			func(s *moments) (float64, bool) { return s.m2 / s.n, s.n > 0 }),
		spread("stddev_samp, stddev",
			"The sample standard deviation.",
			func(s *moments) (float64, bool) { return math.Sqrt(s.m2 / (s.n - 1)), s.n > 1 }),
		spread("stddev_pop",
			"The population standard deviation.",
			func(s *moments) (float64, bool) { return math.Sqrt(s.m2 / s.n), s.n > 0 }),
		spread("sem",
			"The standard error of the mean.",
			func(s *moments) (float64, bool) { return math.Sqrt(s.m2) / s.n, s.n > 0 }),
		def("skewness", "round(skewness(n), 4)",
			"The sample skewness.",
			momentsOf(true, (*moments).skewness)),
		def("kurtosis", "round(kurtosis(n), 4)",
			"The sample excess kurtosis.",
			momentsOf(true, (*moments).sampleKurtosis)),
		def("kurtosis_pop", "round(kurtosis_pop(n), 4)",
			"The population excess kurtosis.",
			momentsOf(true, (*moments).kurtosis)),
		def("geomean, geometric_mean", "round(geomean(n), 4)",
			"The geometric mean.",
			compensated(precise.Log, func(sum, n float64) float64 { return precise.Exp(sum / n) })),
		def("fsum, kahan_sum, sumkahan", "fsum(x)",
			"A sum that carries its rounding errors along.",
			compensated(identity, func(sum, _ float64) float64 { return sum })),
		def("favg", "favg(x)",
			"The mean, by way of fsum.",
			compensated(identity, func(sum, n float64) float64 { return sum / n })),
		def("weighted_avg, wavg", "weighted_avg(x, n)",
			"The mean of the first argument, weighted by the second.",
			agg(bindWeighted, tDouble, tDouble, tDouble)),
		pair("covar_pop",
			"The population covariance.",
			func(s *comoments) (float64, bool) { return s.xy / s.n, s.n > 0 }),
		pair("covar_samp",
			"The sample covariance.",
			func(s *comoments) (float64, bool) { return s.xy / (s.n - 1), s.n > 1 }),
		pair("corr",
			"The correlation coefficient.",
			func(s *comoments) (float64, bool) { return s.correlation(), s.n > 0 }),
		pair("regr_slope",
			"The slope of the line that fits (y, x).",
			func(s *comoments) (float64, bool) { return s.xy / s.xx, s.n > 0 }),
		pair("regr_intercept",
			"That line's intercept.",
			func(s *comoments) (float64, bool) { return s.y - s.xy/s.xx*s.x, s.xx != 0 }),
		pair("regr_r2",
			"That line's coefficient of determination.",
			(*comoments).determination),
		pair("regr_avgx",
			"The mean of x, over pairs with no null.",
			func(s *comoments) (float64, bool) { return s.x, s.n > 0 }),
		pair("regr_avgy",
			"The mean of y.",
			func(s *comoments) (float64, bool) { return s.y, s.n > 0 }),
		pair("regr_sxx",
			"The sum of squared deviations of x.",
			func(s *comoments) (float64, bool) { return s.xx, s.n > 0 }),
		pair("regr_syy",
			"The sum of squared deviations of y.",
			func(s *comoments) (float64, bool) { return s.yy, s.n > 0 }),
		pair("regr_sxy",
			"The sum of products of deviations.",
			func(s *comoments) (float64, bool) { return s.xy, s.n > 0 }),
		def("regr_count", "regr_count(x, n)",
			"The number of pairs with no null.",
			comomentsOf((*comoments).count)),
	}
}

func identity(x float64) float64 { return x }

// moments holds a count, a mean, and sums of powers of the deviations from it. Working in deviations keeps
// the precision that sums of squares lose.
type moments struct{ n, mean, m2, m3, m4 float64 }

func (s *moments) merge(o *moments) {
	if o.n == 0 {
		return
	}
	if s.n == 0 {
		*s = *o
		return
	}
	n := s.n + o.n
	gap := o.mean - s.mean
	d := gap / n
	cross := gap * d * s.n * o.n
	*s = moments{
		n:    n,
		mean: s.mean + d*o.n,
		m2:   s.m2 + o.m2 + cross,
		m3:   s.m3 + o.m3 + cross*d*(s.n-o.n) + 3*d*(s.n*o.m2-o.n*s.m2),
		m4: s.m4 + o.m4 + cross*d*d*(s.n*s.n-s.n*o.n+o.n*o.n) +
			6*d*d*(s.n*s.n*o.m2+o.n*o.n*s.m2) + 4*d*(s.n*o.m3-o.n*s.m3),
	}
}

func (s *moments) skewness() (float64, bool) {
	defined := s.n > 2 && s.m2 != 0
	return s.n * math.Sqrt(s.n-1) / (s.n - 2) * s.m3 / math.Pow(s.m2, 1.5), defined
}

func (s *moments) sampleKurtosis() (float64, bool) {
	defined := s.n > 3 && s.m2 != 0
	excess := (s.n+1)*s.n*s.m4/(s.m2*s.m2) - 3*(s.n-1)
	return (s.n - 1) * excess / ((s.n - 2) * (s.n - 3)), defined
}

func (s *moments) kurtosis() (float64, bool) {
	defined := s.n > 1 && s.m2 != 0
	return s.n*s.m4/(s.m2*s.m2) - 3, defined
}

// momentsOf keeps m3 and m4 only if higher is set.
func momentsOf(higher bool, f func(*moments) (float64, bool)) overload {
	return agg(func(*call) reducer[moments] {
		return reducer[moments]{
			update: func(a *accumulator[moments], groups []int32, args []*vector) {
				for i, x := range column.Values[float64](args[0]) {
					s := &a.states[groups[i]]
					if higher {
						s.merge(&moments{n: 1, mean: x})
						continue
					}
					gap := x - s.mean
					s.n++
					s.mean += gap / s.n
					s.m2 += gap * (x - s.mean)
				}
			},
			merge:  func(_ *accumulator[moments], into, from *moments) { into.merge(from) },
			result: results(tDouble, f),
		}
	}, tDouble, tDouble)
}

// comoments is moments for pairs: a count, two means, and sums of products of deviations.
type comoments struct{ n, x, y, xx, yy, xy float64 }

func (s *comoments) merge(o *comoments) {
	if o.n == 0 {
		return
	}
	if s.n == 0 {
		*s = *o
		return
	}
	n := s.n + o.n
	dx, dy := o.x-s.x, o.y-s.y
	cross := s.n * o.n / n
	*s = comoments{
		n:  n,
		x:  s.x + dx*o.n/n,
		y:  s.y + dy*o.n/n,
		xx: s.xx + o.xx + dx*dx*cross,
		yy: s.yy + o.yy + dy*dy*cross,
		xy: s.xy + o.xy + dx*dy*cross,
	}
}

func (s *comoments) count() (uint32, bool) { return fit(uint32(s.n), s.n <= math.MaxUint32), true }

func (s *comoments) determination() (float64, bool) {
	defined := s.xx != 0
	if s.yy == 0 {
		return 1, defined
	}
	return s.correlation() * s.correlation(), defined
}

func (s *comoments) correlation() float64 {
	// One root rounds less than two, which makes the correlation of points on a line 1, but the product may not fit.
	const smallestNormal = 0x1p-1022
	if product := s.xx * s.yy; product >= smallestNormal && isFinite(product) {
		return s.xy / math.Sqrt(product)
	}
	return s.xy / (math.Sqrt(s.xx) * math.Sqrt(s.yy))
}

// comomentsOf is an aggregate of pairs (y, x). f gives its result, and false for null.
func comomentsOf[R any](f func(*comoments) (R, bool)) overload {
	return agg(func(c *call) reducer[comoments] {
		return reducer[comoments]{
			update: func(a *accumulator[comoments], groups []int32, args []*vector) {
				ys, xs := column.Values[float64](args[0]), column.Values[float64](args[1])
				for i, g := range groups {
					a.states[g].merge(&comoments{n: 1, x: xs[i], y: ys[i]})
				}
			},
			merge:  func(_ *accumulator[comoments], into, from *comoments) { into.merge(from) },
			result: results(c.result, f),
		}
	}, sqlType[R](), tDouble, tDouble)
}

// weightedSum is a sum of values times their weights, and the sum of the weights.
type weightedSum struct{ products, weights float64 }

func bindWeighted(*call) reducer[maybe[weightedSum]] {
	terms := func(args []*vector) []weightedSum {
		xs, weights := column.Values[float64](args[0]), column.Values[float64](args[1])
		return tabulate(len(xs), func(i int) weightedSum { return weightedSum{xs[i] * weights[i], weights[i]} })
	}
	add := func(a, b weightedSum) weightedSum { return weightedSum{a.products + b.products, a.weights + b.weights} }
	mean := func(s *maybe[weightedSum]) (float64, bool) { return s.value.products / s.value.weights, s.seen }
	return foldOf(terms, add, results(tDouble, mean))
}

// compensatedSum keeps what each addition rounds away.
type compensatedSum struct{ sum, lost, n float64 }

func (s *compensatedSum) add(o compensatedSum) {
	sum := s.sum + o.sum
	taken := sum - s.sum
	if isFinite(sum) {
		o.lost += (s.sum - (sum - taken)) + (o.sum - taken)
	}
	*s = compensatedSum{sum, s.lost + o.lost, s.n + o.n}
}

// compensated is an aggregate that sums a term for each value, and gives finish the sum and the count.
func compensated(term func(float64) float64, finish func(sum, n float64) float64) overload {
	return agg(func(*call) reducer[compensatedSum] {
		return reducer[compensatedSum]{
			update: func(a *accumulator[compensatedSum], groups []int32, args []*vector) {
				for i, x := range column.Values[float64](args[0]) {
					a.states[groups[i]].add(compensatedSum{sum: term(x), n: 1})
				}
			},
			merge:  func(_ *accumulator[compensatedSum], into, from *compensatedSum) { into.add(*from) },
			result: results(tDouble, func(s *compensatedSum) (float64, bool) { return finish(s.sum+s.lost, s.n), s.n > 0 }),
		}
	}, tDouble, tDouble)
}
