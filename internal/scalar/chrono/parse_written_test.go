package chrono

import (
	"fmt"
	"testing"
	"time"
)

func TestParseISODateAgreesWithPackageTime(t *testing.T) {
	const daySeconds = 24 * 60 * 60
	for _, year := range []int{1, 4, 1600, 1900, 1969, 1970, 2000, 2023, 2024, 9999} {
		for month := range 14 {
			for day := range 33 {
				text := fmt.Sprintf("%04d-%02d-%02d", year, month, day)
				want, err := time.Parse(time.DateOnly, text)
				if days, ok := ParseISODate(text); ok != (err == nil) || ok && int64(days)*daySeconds != want.Unix() {
					t.Errorf("%s: got %d, %v", text, days, ok)
				}
			}
		}
	}
}
