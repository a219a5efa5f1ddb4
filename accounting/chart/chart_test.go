package chart

import (
	"bytes"
	"fmt"
	"image/png"
	"testing"

	"github.com/shopspring/decimal"

	"paws/accounting"
)

func report(shift int32, amounts ...int64) (r accounting.Report) {
	total := decimal.Zero
	for i, amount := range amounts {
		day, value := accounting.Row{Key: fmt.Sprintf("2027-01-%02d", i+1)}, decimal.New(max(amount, -amount), shift)
		if day.Cost.Known, total = map[string]decimal.Decimal{accounting.USD: value}, total.Add(value); amount < 0 {
			day.Cost.Missing = 1
		}
		r.Rows = append(r.Rows, day)
	}
	r.Total.Calls, r.Total.Cost.Known = int64(len(amounts)), map[string]decimal.Decimal{accounting.USD: total}
	return r
}

func TestBarsAreToScaleAndGapsAreMarked(t *testing.T) {
	for shift := int32(-5); shift < 4; shift++ {
		file, err := Daily("test", report(shift, 10, 0, -5))
		if err != nil {
			t.Fatal(err)
		}
		picture, err := png.Decode(bytes.NewReader(file))
		if err != nil {
			t.Fatal(err)
		}
		var blue, orange [3]int
		for day := range 3 {
			for y := range bottom {
				r, _, b, _ := picture.At(left+(right-left)*(2*day+1)/6, y).RGBA()
				if b > r {
					blue[day]++
				} else if r > b {
					orange[day]++
				}
			}
		}
		if gap := blue[0] - 2*orange[2]; blue[0] < 100 || gap*gap > 4 || blue[1]+blue[2]+orange[0]+orange[1] > 0 {
			t.Errorf("at 10^%d: blue bars %v, orange bars %v", shift, blue, orange)
		}
	}
}

func TestADayBilledInAnotherUnitIsMarked(t *testing.T) {
	free, credits, unknown := report(0, 10, 0), report(0, 10, 0), report(0, 10, 0)
	credits.Rows[1].Cost.Known["credits"], unknown.Rows[1].Cost.Missing = decimal.New(3, 0), 1
	draw := func(r accounting.Report) []byte {
		file, err := Daily("test", r)
		if err != nil {
			t.Fatal(err)
		}
		return file
	}
	if got := draw(credits); bytes.Equal(got, draw(free)) || !bytes.Equal(got, draw(unknown)) {
		t.Error("it is not drawn as a day of unknown dollars")
	}
}
