package int128

import (
	"math/big"
	"math/rand/v2"
	"testing"
)

func random(r *rand.Rand) Int {
	edges := []Int{{}, From(1), From(-1), Min, Max, {Lo: 1 << 63}, {Hi: 1}, {Hi: -1}, Pow10[MaxDigits]}
	if r.IntN(4) == 0 {
		return edges[r.IntN(len(edges))]
	}
	return fromBig(new(big.Int).Rsh(Big(Int{Hi: int64(r.Uint64()), Lo: r.Uint64()}), r.UintN(128)))
}

func TestAgainstBig(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 20000 {
		a, b := random(r), random(r)
		x, y := Big(a), Big(b)
		check := func(op string, want *big.Int) func(Int, bool) {
			return func(got Int, ok bool) {
				fits := want.Cmp(Big(Min)) >= 0 && want.Cmp(Big(Max)) <= 0
				if ok != fits || ok && Big(got).Cmp(want) != 0 {
					t.Fatalf("%v %s %v = %v, %v; want %v", x, op, y, Big(got), ok, want)
				}
			}
		}
		check("+", new(big.Int).Add(x, y))(Add(a, b))
		check("-", new(big.Int).Sub(x, y))(Sub(a, b))
		check("*", new(big.Int).Mul(x, y))(Mul(a, b))
		if y.Sign() != 0 && a != Min {
			quo, rem := QuoRem(a, b)
			check("/", new(big.Int).Quo(x, y))(quo, true)
			check("%", new(big.Int).Rem(x, y))(rem, true)
		}
		if Cmp(a, b) != x.Cmp(y) {
			t.Fatalf("Cmp(%v, %v) = %d", x, y, Cmp(a, b))
		}

		nearest, _ := new(big.Float).SetInt(x).Float64()
		if Float(a) != nearest {
			t.Fatalf("Float(%v) = %v", x, Float(a))
		}
		whole, _ := big.NewFloat(nearest).Int(nil)
		check("from float", whole)(FromFloat(nearest))

		scale := r.IntN(MaxDigits + 1)
		exact := new(big.Rat).SetFrac(x, Big(Pow10[scale]))
		text := exact.FloatString(scale)
		if got := string(Append(nil, a, scale, false)); got != text {
			t.Fatalf("Append gives %s, want %s", got, text)
		}
		check("parse", x)(Parse(text, scale))
		rounded, _ := new(big.Int).SetString(exact.FloatString(0), 10)
		check("parse and round", rounded)(Parse(text, 0))
		check("shift", rounded)(Shift(a, -scale))
		if want := x.CmpAbs(Big(Pow10[scale])) < 0; Fits(a, int32(scale)) != want {
			t.Fatalf("Fits(%v, %d) is not %v", x, scale, want)
		}
	}
}
