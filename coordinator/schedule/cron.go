package schedule

import (
	"fmt"
	"math/bits"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/robfig/cron/v3"
)

// The parser's bit sets.
const (
	star     = 1 << 63 // the field was written as *
	allHours = 1<<24 - 1
	allDates = 1<<32 - 2
	allDays  = 1<<7 - 1
	workDays = 0b0111110
	weekend  = 0b1000001
)

// cronSpec is only ever asked about UTC, because the library mishandles changes of the clocks.
type cronSpec struct{ *cron.SpecSchedule }

// parseCron reads five fields, or a name such as @daily. It refuses what the library would misread.
func parseCron(text string) (cronSpec, error) {
	fields := strings.Fields(strings.ToLower(text))
	named := len(fields) == 1 && fields[0][0] == '@'
	switch {
	case named && fields[0] == "@reboot":
		return cronSpec{}, refuse("`@reboot` names no time. Give a time of day or an interval.")
	case !named && len(fields) != 5:
		return cronSpec{}, refuse("A cron expression has five fields: minute, hour, day of the month, month and weekday. This has %d. "+
			"There is none for seconds, as nothing repeats more often than once a minute.", len(fields))
	case !named:
		if err := checkFields(fields); err != nil {
			return cronSpec{}, err
		}
		fields[4] = sundayAsZero(fields[4])
	}
	parsed, err := cron.ParseStandard(strings.Join(fields, " "))
	spec, ok := parsed.(*cron.SpecSchedule)
	if !ok {
		return cronSpec{}, refuse("I cannot read that cron expression: %s.", literal(fmt.Sprint(err)))
	}
	spec.Location = time.UTC
	if spec.Dom&star == 0 && spec.Dow&star == 0 && !named &&
		(fields[2][0] == '*' || fields[4][0] == '*' || spec.Dom == allDates || spec.Dow == allDays) {
		return cronSpec{}, refuse("That limits both the day of the month and the weekday, which cron reads as either one, not both. Make one of them `*`.")
	}
	return cronSpec{spec}, nil
}

func checkFields(fields []string) error {
	spans := []int{60, 24, 31, 12, 7}
	for i, field := range fields {
		if strings.ContainsAny(strings.ReplaceAll(strings.ReplaceAll(field, "jul", ""), "wed", ""), "lw#") {
			return refuse("`L`, `W` and `#` are not supported in a cron expression. Use numbers, or names of three letters.")
		}
		for item := range strings.SplitSeq(field, ",") {
			if item == "" {
				return refuse("Field %d of the cron expression has a stray comma.", i+1)
			}
			_, step, _ := strings.Cut(item, "/")
			if n, _ := strconv.Atoi(step); n > spans[i] {
				return refuse("A step of %d does not fit field %d of the cron expression, which starts again after %d. Use an interval, such as every 90m.", n, i+1, spans[i])
			}
		}
	}
	return nil
}

// sundayAsZero rewrites 7, and ranges that end in Sunday or pass it, which the library refuses.
func sundayAsZero(field string) string {
	number := func(name string) int {
		return max(slices.Index([]string{"sun", "mon", "tue", "wed", "thu", "fri", "sat"}, name),
			slices.Index([]string{"0", "1", "2", "3", "4", "5", "6", "7"}, name))
	}
	var items []string
	for item := range strings.SplitSeq(field, ",") {
		span, stepText, stepped := strings.Cut(item, "/")
		low, high, ranged := strings.Cut(span, "-")
		from, to, step := number(low), number(high), 1
		if !ranged && !stepped {
			to = from
		}
		if stepped {
			step, _ = strconv.Atoi(stepText)
		}
		if from < 0 || to < 0 || step < 1 {
			items = append(items, item)
			continue
		}
		if to < from {
			to += 7
		}
		for ; from <= to; from += step {
			items = append(items, strconv.Itoa(from%7))
		}
	}
	return strings.Join(items, ",")
}

// next runs a task with fixed hours once for each reading of the clock. One for every hour
// keeps its pace instead, and so neither pauses in a repeated hour nor makes up a skipped one.
func (c cronSpec) next(after time.Time, zone *time.Location) time.Time {
	if c.Hour&allHours != allHours {
		for wall := c.Next(wallOf(after, zone)); !wall.IsZero(); wall = c.Next(wall) {
			if at := instantOf(wall, zone); at.After(after) {
				return at
			}
		}
		return time.Time{}
	}
	for from := after; ; {
		offset, end := periodOf(from, zone)
		wall := c.Next(after.UTC().Add(offset))
		if wall.IsZero() {
			return wall
		}
		if at := wall.Add(-offset); at.Before(end) {
			return at
		}
		from, after = end, end.Add(-time.Second)
	}
}

// describeCron puts the common expressions into words.
func describeCron(text string) string {
	spec, err := parseCron(text)
	switch {
	case err == nil && spec.Dom&star == 0 && spec.Dow&star == 0:
		return "cron `" + text + "` (on those dates, and also on those weekdays)"
	case err != nil || spec.Month&star == 0 || bits.OnesCount64(spec.Minute) != 1 || bits.OnesCount64(spec.Hour) != 1:
		return "cron `" + text + "`"
	}
	at := fmt.Sprintf(" at %02d:%02d", bits.TrailingZeros64(spec.Hour), bits.TrailingZeros64(spec.Minute))
	switch days := spec.Dow & allDays; {
	case bits.OnesCount64(spec.Dom) == 1:
		return fmt.Sprintf("every month on day %d%s", bits.TrailingZeros64(spec.Dom), at)
	case spec.Dom&star == 0:
		return "cron `" + text + "`"
	case days == allDays:
		return "every day" + at
	case days == workDays:
		return "every weekday" + at
	}
	return "every " + listDays(spec.Dow, ", ") + at
}

func listDays(set uint64, separator string) string {
	var names []string
	for i := 1; i <= 7; i++ {
		if d := time.Weekday(i % 7); set&(1<<d) != 0 {
			names = append(names, d.String()[:3])
		}
	}
	return strings.Join(names, separator)
}
