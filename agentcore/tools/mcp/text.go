package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"paws/agentcore"
	"paws/agentcore/condense"
)

const (
	maxText     = 30_000
	maxPictures = 8
	// A longer catalogue leaves out the schemas.
	maxFullCatalogue = 12_000
	maxInstructions  = 2000
)

func (s *Server) bound(text string) string { return condense.Clip(s.Secrets.Mask(text), maxText) }

func (s *Server) manual(tool *sdk.Tool) string {
	schema := tool.InputSchema
	if object, ok := schema.(map[string]any); ok {
		object = maps.Clone(object)
		delete(object, "$schema") // it tells a model nothing
		schema = object
	}
	return fmt.Sprintf("%s: %s\nSchema of its arguments: %s", s.fullName(tool.Name), strings.TrimSpace(tool.Description), asJSON(schema))
}

func asJSON(value any) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // it came as JSON
	return strings.TrimSpace(text.String())
}

// catalogue lists the tools in as much detail as fits.
func (s *Server) catalogue(ctx context.Context) (text string, err error) {
	err = s.use(ctx, func(_ context.Context, c *connection, tools []*sdk.Tool) error {
		var full, brief, names strings.Builder
		for _, tool := range tools {
			first, _, _ := strings.Cut(strings.Join(strings.Fields(s.Secrets.Mask(tool.Description)), " "), ". ")
			fmt.Fprintf(&full, "\n\n%s", s.manual(tool))
			fmt.Fprintf(&brief, "\n%s: %.120s", s.fullName(tool.Name), first)
			fmt.Fprintf(&names, "\n%s", s.fullName(tool.Name))
		}
		const readFirst = "Give " + agentcore.Dispatcher + " only one of these names to read its schema; add arguments to call it."
		switch {
		case len(tools) == 0:
			text = "It offers no tools."
		case full.Len() <= maxFullCatalogue:
			text = "Call these through " + agentcore.Dispatcher + ", with arguments ({} if there are none)." + full.String()
		case brief.Len() <= maxText-2*maxInstructions:
			text = readFirst + brief.String()
		default:
			text = readFirst + names.String()
		}
		if notes := strings.TrimSpace(c.session.InitializeResult().Instructions); notes != "" {
			text += "\n\nThe server says of itself: " + condense.Clip(s.Secrets.Mask(notes), maxInstructions)
		}
		return nil
	})
	return s.bound(text), err
}

// output puts a result in the agent's terms.
func (s *Server) output(ctx context.Context, result *sdk.CallToolResult) (output agentcore.Output, err error) {
	var parts []string
	hasText := false
	for _, content := range result.Content {
		var picture []byte
		switch content := content.(type) {
		case *sdk.TextContent:
			parts, hasText = append(parts, content.Text), true
		case *sdk.ImageContent:
			picture = content.Data
		case *sdk.ResourceLink:
			parts = append(parts, fmt.Sprintf("(A link to %s: %s)", content.URI, cmp.Or(content.Description, content.Name)))
		case *sdk.EmbeddedResource:
			switch r := content.Resource; {
			case r == nil:
			case len(r.Blob) == 0:
				parts, hasText = append(parts, r.URI+":\n"+r.Text), true
			case strings.HasPrefix(r.MIMEType, "image/"):
				picture = r.Blob
			case strings.HasPrefix(r.MIMEType, "text/"):
				parts, hasText = append(parts, r.URI+":\n"+string(r.Blob)), true
			default:
				parts = append(parts, fmt.Sprintf("(%s is left out: %d bytes of %s.)", r.URI, len(r.Blob), cmp.Or(r.MIMEType, "data")))
			}
		default:
			parts = append(parts, "(Content that is neither text nor a picture is left out.)")
		}
		if picture != nil && !result.IsError {
			parts = append(parts, s.addPicture(ctx, &output, picture))
		}
	}
	if !hasText && result.StructuredContent != nil {
		parts = append(parts, asJSON(result.StructuredContent))
	}
	if output.Text = s.bound(strings.Join(parts, "\n")); result.IsError {
		return agentcore.Output{}, errors.New(cmp.Or(output.Text, "The tool failed, and did not say why."))
	}
	return output, nil
}

// addPicture returns what stands for the picture in the text.
func (s *Server) addPicture(ctx context.Context, output *agentcore.Output, picture []byte) string {
	if s.Store == nil || len(output.Images) == maxPictures {
		return "(A picture is left out.)"
	}
	image, err := s.Store(ctx, picture)
	if err != nil {
		return fmt.Sprintf("(A picture is left out: %v.)", err)
	}
	output.Images = append(output.Images, image)
	return "(A picture.)"
}
