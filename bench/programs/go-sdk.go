// The fixture on the Go SDK, built against interop/go/go.mod. Usage: go-sdk <port>
package main

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"os"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const toolCount = 20

type input struct {
	Text  string  `json:"text"`
	Limit float64 `json:"limit,omitempty"`
	Exact bool    `json:"exact,omitempty"`
}

func echo(_ context.Context, _ *mcp.CallToolRequest, args input) (*mcp.CallToolResult, any, error) {
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: args.Text}}}, nil, nil
}

func main() {
	server := mcp.NewServer(&mcp.Implementation{Name: "bench", Version: "1.0.0"}, nil)
	for index := range toolCount {
		description := fmt.Sprintf("Gives back its text (tool %d)", index)
		mcp.AddTool(server, &mcp.Tool{Name: fmt.Sprintf("tool_%d", index), Description: description}, echo)
	}
	options := &mcp.StreamableHTTPOptions{Stateless: true, JSONResponse: true}
	handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, options)
	log.Fatal(http.ListenAndServe("127.0.0.1:"+os.Args[1], handler))
}
