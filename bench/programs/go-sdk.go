// The fixture on the Go SDK, built against interop/go/go.mod. Usage: go-sdk <port> <json|stream>
package main

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"os"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const (
	toolCount     = 20
	progressSteps = 10
)

type input struct {
	Text  string  `json:"text"`
	Limit float64 `json:"limit,omitempty"`
	Exact bool    `json:"exact,omitempty"`
}

func echo(_ context.Context, _ *mcp.CallToolRequest, args input) (*mcp.CallToolResult, any, error) {
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: args.Text}}}, nil, nil
}

func echoWithProgress(ctx context.Context, call *mcp.CallToolRequest, args input) (*mcp.CallToolResult, any, error) {
	token := call.Params.GetProgressToken()
	for step := 1.0; step <= progressSteps; step++ {
		params := &mcp.ProgressNotificationParams{ProgressToken: token, Progress: step, Total: progressSteps}
		if err := call.Session.NotifyProgress(ctx, params); err != nil {
			return nil, nil, err
		}
	}
	return echo(ctx, call, args)
}

func main() {
	server := mcp.NewServer(&mcp.Implementation{Name: "bench", Version: "1.0.0"}, nil)
	for index := range toolCount {
		handler := echo
		if index == 0 {
			handler = echoWithProgress
		}
		description := fmt.Sprintf("Gives back its text (tool %d)", index)
		mcp.AddTool(server, &mcp.Tool{Name: fmt.Sprintf("tool_%d", index), Description: description}, handler)
	}
	options := &mcp.StreamableHTTPOptions{Stateless: true, JSONResponse: os.Args[2] == "json"}
	handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, options)
	log.Fatal(http.ListenAndServe("127.0.0.1:"+os.Args[1], handler))
}
