// Package chart draws daily spending as a PNG that can be read on a phone. A day whose
// figure is incomplete is marked, so that unknown never looks like zero.
package chart

import (
	"bytes"
	"image"
	"image/color"
	"image/draw"
	"image/png"
	"math"
	"strconv"
	"time"

	"github.com/dustin/go-humanize"
	"golang.org/x/image/font"
	"golang.org/x/image/font/inconsolata"
	"golang.org/x/image/math/fixed"

	"paws/accounting"
)

const (
	width, height            = 520, 330
	left, right, top, bottom = 72, width - 16, 76, height - 56
	letter                   = 8
)

// Daily draws a report by day: in dollars, or in tokens if no call has a cost in dollars.
func Daily(title string, report accounting.Report) ([]byte, error) {
	c := canvas{image.NewRGBA(image.Rect(0, 0, width, height))}
	c.fill(0, 0, width, height, color.White)
	dollars := report.Total.Cost.Known[accounting.USD].IsPositive()
	values, heading := make([]float64, len(report.Rows)), "Tokens a day: "
	highest := 0.0
	for i, day := range report.Rows {
		if values[i] = float64(day.Tokens()); dollars {
			values[i], heading = day.Cost.Known[accounting.USD].InexactFloat64(), "Dollars a day: "
		}
		highest = max(highest, values[i])
	}
	c.text(16, 26, heading+title, color.Black)
	c.text(16, 46, report.Total.Brief(), color.Gray{Y: 80})
	scale := c.axis(highest, dollars)
	slot := float64(right-left) / float64(max(len(values), 1))
	every, incomplete := int(math.Ceil(8*letter/slot)), false
	for i, day := range report.Rows {
		middle, half := left+int(slot*(float64(i)+0.5)), max(1, min(int(slot*0.38), 28))
		y, paint := bottom-int(math.Ceil(values[i]*scale)), color.RGBA{R: 38, G: 110, B: 190, A: 255}
		if dollars && beyondDollars(day.Cost) || !dollars && day.Unmeasured > 0 {
			paint, incomplete = color.RGBA{R: 226, G: 140, B: 30, A: 255}, true
			c.text(middle-letter/2, y-4, "+", color.Black)
		}
		c.fill(middle-half, y, middle+half, bottom, paint)
		if date, err := time.Parse(time.DateOnly, day.Key); err == nil && (len(values)-1-i)%every == 0 {
			label := date.Format("2 Jan")
			c.fill(middle, bottom, middle+1, bottom+5, color.Gray{Y: 80})
			c.text(min(middle-len(label)*letter/2, width-4-len(label)*letter), bottom+20, label, color.Black)
		}
	}
	if incomplete {
		c.text(16, height-12, "+ at least this much: some calls are not counted", color.Gray{Y: 80})
	}
	var file bytes.Buffer
	err := (&png.Encoder{CompressionLevel: png.BestSpeed}).Encode(&file, c.RGBA)
	return file.Bytes(), err
}

// beyondDollars reports whether some of a cost is unknown, or in another unit.
func beyondDollars(cost accounting.Cost) bool {
	for unit, value := range cost.Known {
		if unit != accounting.USD && value.IsPositive() {
			return true
		}
	}
	return cost.Missing > 0
}

type canvas struct{ *image.RGBA }

// axis draws lines at round values up to the highest, and returns the pixels for one unit.
func (c canvas) axis(highest float64, dollars bool) float64 {
	if !dollars {
		highest = max(highest, 4)
	}
	highest = max(highest, 4e-5)
	power := math.Floor(math.Log10(highest / 5))
	step := math.Pow(10, power)
	for _, factor := range []float64{2, 2.5, 2} {
		if highest > 5*step {
			step *= factor
		}
	}
	lines := int(math.Ceil(highest / step))
	for i := range lines + 1 {
		value, y := float64(i)*step, bottom-i*(bottom-top)/lines
		number, prefix := humanize.ComputeSI(math.Round(value))
		label := humanize.Ftoa(number) + prefix
		if dollars {
			label = "$" + strconv.FormatFloat(value, 'f', decimals(step), 64)
		}
		c.fill(left, y, right, y+1, color.Gray{Y: 215})
		c.text(left-6-len(label)*letter, y+5, label, color.Black)
	}
	return (bottom - top) / (float64(lines) * step)
}

func decimals(step float64) int {
	if step >= 1 {
		return 0
	}
	return max(2, int(math.Ceil(-math.Log10(step)-1e-9)))
}

func (c canvas) fill(x0, y0, x1, y1 int, paint color.Color) {
	draw.Draw(c.RGBA, image.Rect(x0, y0, x1, y1), image.NewUniform(paint), image.Point{}, draw.Src)
}

func (c canvas) text(x, y int, text string, paint color.Color) {
	(&font.Drawer{Dst: c.RGBA, Src: image.NewUniform(paint), Face: inconsolata.Regular8x16, Dot: fixed.P(x, y)}).DrawString(text)
}
