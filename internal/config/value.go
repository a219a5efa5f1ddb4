package config

import (
	"errors"
	"fmt"
	"net/url"
	"reflect"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/shopspring/decimal"
)

// parser is a type that reads itself from a single value, which is trimmed and not empty.
type parser interface{ parse(text string) error }

// isSingle says whether the file gives a value of this type as one word or phrase.
func isSingle(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Pointer:
		return isSingle(t.Elem())
	case reflect.Struct, reflect.Map, reflect.Slice:
		_, ok := reflect.TypeAssert[parser](reflect.Zero(reflect.PointerTo(t)))
		return ok || t == reflect.TypeFor[decimal.Decimal]()
	default:
		return true
	}
}

// setValue reads text into v. Its errors do not repeat the text.
func setValue(v reflect.Value, text string) (err error) {
	if first, _ := utf8.DecodeRuneInString(text); strings.ContainsRune(curlyQuotes, first) {
		return errors.New(`has curly quotes; use straight ones (")`)
	}
	if strings.ContainsRune(text, utf8.RuneError) {
		return errors.New("is not valid text; save the file as UTF-8")
	}
	if v.Kind() == reflect.Pointer {
		v.Set(reflect.New(v.Type().Elem()))
		v = v.Elem()
	}
	switch target := v.Addr().Interface().(type) {
	case parser:
		err = target.parse(text)
	case *string:
		*target = text
	case *decimal.Decimal:
		*target, err = parseAmount(text)
	case *int:
		var n int64
		n, err = parseCount(text, strconv.IntSize)
		*target = int(n)
	case *int64:
		*target, err = parseCount(text, 64)
	case *bool:
		*target, err = parseBool(text)
	case *time.Duration:
		if *target, err = time.ParseDuration(text); err != nil || *target < 0 {
			err = errors.New("expected a length of time such as 30s, 10m or 2h")
		}
	default:
		err = fmt.Errorf("paws cannot read a %s", v.Type())
	}
	return err
}

// parseCount takes 128000, 128_000 and 128,000.
func parseCount(text string, bits int) (int64, error) {
	groups := strings.Split(strings.ReplaceAll(text, "_", ","), ",")
	n, err := strconv.ParseInt(strings.Join(groups, ""), 10, bits)
	for _, group := range groups[1:] {
		if len(group) != 3 {
			err = strconv.ErrSyntax
		}
	}
	if err != nil || n < 0 {
		return 0, errors.New("expected a whole number, written out in digits and not negative")
	}
	return n, nil
}

func parseAmount(text string) (decimal.Decimal, error) {
	const maxDigits = 40 // arithmetic on 1e999999999 would never end
	if len(text) <= maxDigits {
		amount, err := decimal.NewFromString(strings.TrimPrefix(text, "$"))
		if err == nil && !amount.IsNegative() && amount.Exponent() <= maxDigits && amount.Exponent() >= -maxDigits {
			return amount, nil
		}
	}
	return decimal.Decimal{}, errors.New("expected an amount such as 2.50, with a point for decimals and not negative")
}

func parseBool(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "true", "yes", "on":
		return true, nil
	case "false", "no", "off":
		return false, nil
	}
	return false, errors.New("expected true or false")
}

// CheckURL says what is wrong with the address of a web service, without repeating it.
func CheckURL(address string) error {
	u, err := url.Parse(address)
	switch {
	case err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" || strings.Contains(address, " "):
		return errors.New("expected an address that starts with http:// or https://")
	case u.User != nil:
		return errors.New("must not hold a name or password, because addresses appear in errors and logs")
	}
	return nil
}

// url checks an address that may be left out.
func (p place) url(address string) error {
	if err := CheckURL(address); address != "" && err != nil {
		return p.errorf("%w", err)
	}
	return nil
}
