package config

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Limits on the file once its aliases and variables are expanded.
const (
	maxValues        = 200_000
	maxExpandedBytes = 8 << 20
	maxMergeDepth    = 16
	maxVariableDepth = 4
)

// decoder fills the config's types from the parsed file. YAML's guess at a value's
// type is ignored: the field decides, so that 0123 and +49151 stay as typed.
type decoder struct {
	variables     variables
	values, bytes int
	unset         []*Error
}

func (d *decoder) decode(node *yaml.Node, v reflect.Value, at place) error {
	node, err := d.resolve(node, at)
	if err != nil {
		return err
	}
	if isSingle(v.Type()) {
		return d.single(node, v, at)
	}
	switch v.Kind() {
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		return d.decode(node, v.Elem(), at)
	case reflect.Slice:
		err = d.list(node, v, at)
	default:
		err = d.section(node, v, at)
	}
	if err != nil {
		return err
	}
	return runCheck(v, at)
}

func runCheck(v reflect.Value, at place) error {
	if value, ok := reflect.TypeAssert[interface{ check(place) error }](v.Addr()); ok {
		return value.check(at)
	}
	return nil
}

// resolve follows an alias, and counts the node against the limits.
func (d *decoder) resolve(node *yaml.Node, at place) (*yaml.Node, error) {
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	d.values++
	d.bytes += len(node.Value) + len(at.path)
	if d.values > maxValues || d.bytes > maxExpandedBytes {
		return nil, at.errorf("the config expands to more than %d values or 8 MiB", maxValues)
	}
	if node.Style&yaml.TaggedStyle != 0 && node.Tag != "!!str" {
		return nil, at.errorf("YAML tags are not supported; put a value that starts with ! in quotes")
	}
	return node, nil
}

func isNull(node *yaml.Node) bool { return node.Kind == yaml.ScalarNode && node.Tag == "!!null" }

func (d *decoder) single(node *yaml.Node, v reflect.Value, at place) error {
	if node.Kind != yaml.ScalarNode {
		return at.errorf("expected a single value, not a list or a section")
	}
	// To YAML a lone ~ is nothing, but as a folder that is not what was meant.
	if isNull(node) && (node.Value != "~" || at.path != "data_dir") {
		return nil
	}
	if strings.Contains(node.Value, "${") {
		return at.errorf("%s", malformedVariable)
	}
	text, err := d.variables.expand(node.Value, maxVariableDepth)
	if _, unset := errors.AsType[unsetError](err); unset {
		d.unset = append(d.unset, at.errorAt(at.line(), err))
		return nil
	}
	d.bytes += len(text)
	if text = strings.TrimSpace(text); err == nil && text != "" {
		err = setValue(v, text)
	}
	if err != nil {
		return at.errorf("%w", err)
	}
	return runCheck(v, at)
}

// list takes a lone item as a list of one.
func (d *decoder) list(node *yaml.Node, v reflect.Value, at place) error {
	items := node.Content
	if node.Kind != yaml.SequenceNode && !isNull(node) {
		items = []*yaml.Node{node}
	}
	v.Set(reflect.MakeSlice(v.Type(), len(items), len(items)))
	for i, item := range items {
		if v.Type() == reflect.TypeFor[IDs]() {
			item = joinAccount(item)
		}
		itemAt := at.index(i)
		at.origin.lines[itemAt.path] = item.Line
		if err := d.decode(item, v.Index(i), itemAt); err != nil {
			return err
		}
	}
	return nil
}

// section fills a struct, or a map whose keys the user chooses.
func (d *decoder) section(node *yaml.Node, v reflect.Value, at place) error {
	entries, err := d.entries(node, at, maxMergeDepth)
	if err != nil {
		return err
	}
	if v.Kind() == reflect.Map {
		v.Set(reflect.MakeMap(v.Type()))
	}
	for _, e := range entries {
		var field reflect.Value
		if v.Kind() == reflect.Map {
			field = reflect.New(v.Type().Elem()).Elem()
		} else if field = fieldByKey(v, e.name); !field.IsValid() {
			return unknownKey(e, v.Type(), at)
		}
		at.origin.lines[at.key(e.name).path] = e.line
		if err := d.decode(e.value, field, at.key(e.name)); err != nil {
			return err
		}
		if v.Kind() == reflect.Map {
			v.SetMapIndex(reflect.ValueOf(e.name).Convert(v.Type().Key()), field)
		}
	}
	return nil
}

type entry struct {
	name  string
	line  int
	value *yaml.Node
}

// entries lists a section's keys, followed by those that it takes from others with <<.
func (d *decoder) entries(node *yaml.Node, at place, depth int) ([]entry, error) {
	switch {
	case depth == 0:
		return nil, at.errorf("<< is nested more than %d deep, or merges a section into itself", maxMergeDepth)
	case isNull(node):
		return nil, nil
	case node.Kind != yaml.MappingNode:
		return nil, at.errorAt(node.Line, errors.New(`expected "key: value" lines, each with a space after the colon and no dash in front`))
	}
	var entries []entry
	var merged []*yaml.Node
	seen := map[string]int{}
	for pair := range slices.Chunk(node.Content, 2) {
		key, err := d.resolve(pair[0], at)
		if err != nil {
			return nil, err
		}
		e := entry{strings.TrimSpace(key.Value), pair[0].Line, pair[1]}
		if key.Kind != yaml.ScalarNode || strings.Contains(e.name, hiddenOpen) {
			return nil, at.errorAt(e.line, errors.New("a key must be a plain word followed by a colon and a space"))
		}
		if first, ok := seen[e.name]; ok {
			return nil, shownKey(at, e.name).errorAt(e.line, fmt.Errorf("duplicate key; it is also on line %d", first))
		}
		seen[e.name] = e.line
		switch {
		case key.Tag != "!!merge":
			entries = append(entries, e)
		case e.value.Kind == yaml.SequenceNode:
			merged = e.value.Content
		default:
			merged = []*yaml.Node{e.value}
		}
	}
	for _, source := range merged {
		source, err := d.resolve(source, at)
		if err != nil {
			return nil, err
		}
		inherited, err := d.entries(source, at, depth-1)
		if err != nil {
			return nil, err
		}
		for _, e := range inherited {
			if _, ok := seen[e.name]; !ok {
				seen[e.name] = e.line
				entries = append(entries, e)
			}
		}
	}
	return entries, nil
}

// shownKey is the place of a key, or its section if the key may be a secret.
func shownKey(at place, name string) place {
	if looksLikeKey(name) {
		return at.key(name)
	}
	return at
}

func unknownKey(e entry, section reflect.Type, at place) error {
	var keys []string
	for field := range section.Fields() {
		if key := field.Tag.Get("yaml"); key != "" {
			keys = append(keys, key)
		}
	}
	problem := "unknown key; " + Suggest(e.name, keys)
	switch name, _, glued := strings.Cut(e.name, ":"); {
	case glued && slices.Contains(keys, name):
		e.name, problem = name, "needs a space after the colon"
	case strings.ContainsAny(e.name, curlyQuotes):
		problem = `a key has curly quotes; remove them`
	case isNull(e.value) && nearest(e.name, keys) == "":
		e.name, problem = "", "a value stands without its key; inside {...}, write decimals with a point and quote a value that has a comma"
	case fieldByKey(reflect.ValueOf(Config{}), e.name).IsValid():
		problem = "belongs at the top level; remove its indentation"
	}
	return shownKey(at, e.name).errorAt(e.line, errors.New(problem))
}

func fieldByKey(section reflect.Value, key string) reflect.Value {
	for field, value := range section.Fields() {
		if key != "" && field.Tag.Get("yaml") == key {
			return value
		}
	}
	return reflect.Value{}
}

// walk visits a pointer to each value below v, in a fixed order.
func walk(v reflect.Value, at place, visit func(value any, at place)) {
	if v.Kind() == reflect.Pointer {
		if !v.IsNil() {
			walk(v.Elem(), at, visit)
		}
		return
	}
	visit(v.Addr().Interface(), at)
	switch v.Kind() {
	case reflect.Struct:
		for field, value := range v.Fields() {
			if key := field.Tag.Get("yaml"); key != "" {
				walk(value, at.key(key), visit)
			}
		}
	case reflect.Slice:
		for i := 0; i < v.Len() && v.Type() != reflect.TypeFor[IDs](); i++ {
			walk(v.Index(i), at.index(i), visit)
		}
	case reflect.Map:
		values := map[string]reflect.Value{}
		for key, value := range v.Seq2() {
			values[key.String()] = reflect.New(value.Type())
			values[key.String()].Elem().Set(value)
		}
		for _, name := range slices.Sorted(maps.Keys(values)) {
			walk(values[name], at.key(name), visit)
		}
	default:
	}
}
