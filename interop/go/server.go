package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

type arguments struct {
	Tag    string  `json:"tag"`
	Region string  `json:"region"`
	Total  float64 `json:"total"`
}

type handler func(context.Context, *mcp.CallToolRequest, arguments) (*mcp.CallToolResult, error)

const (
	tagSchema    = `{"type":"object","properties":{"tag":{"type":"string"}}}`
	regionSchema = `{"type":"object","properties":{"region":{"type":"string","x-mcp-header":"Region"}}}`
	totalSchema  = `{"type":"object","properties":{"total":{"type":"integer"}}}`
	answerSchema = `{"type":"object","properties":{"answer":{"type":"string"}},"required":["answer"]}`
)

var cancelled sync.Map

func text(value string) *mcp.CallToolResult {
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: value}}}
}

func ask(request mcp.InputRequest, state string) *mcp.CallToolResult {
	return &mcp.CallToolResult{InputRequests: mcp.InputRequestMap{"question": request}, RequestState: state}
}

func question(message string) *mcp.ElicitParams {
	return &mcp.ElicitParams{Message: message, RequestedSchema: json.RawMessage(answerSchema)}
}

func report(ctx context.Context, call *mcp.CallToolRequest, progress, total float64) error {
	params := &mcp.ProgressNotificationParams{ProgressToken: call.Params.GetProgressToken(), Progress: progress, Total: total}
	return call.Session.NotifyProgress(ctx, params)
}

func echo(_ context.Context, _ *mcp.CallToolRequest, args arguments) (*mcp.CallToolResult, error) {
	return text(args.Tag), nil
}

func locate(_ context.Context, _ *mcp.CallToolRequest, args arguments) (*mcp.CallToolResult, error) {
	return text(args.Region), nil
}

func count(ctx context.Context, call *mcp.CallToolRequest, args arguments) (*mcp.CallToolResult, error) {
	for step := 1.0; step <= 3; step++ {
		if err := report(ctx, call, step, args.Total); err != nil {
			return nil, err
		}
	}
	return text("counted"), nil
}

func speak(ctx context.Context, call *mcp.CallToolRequest, args arguments) (*mcp.CallToolResult, error) {
	return text("spoken"), call.Session.Log(ctx, &mcp.LoggingMessageParams{Level: "info", Data: args.Tag})
}

func hang(ctx context.Context, call *mcp.CallToolRequest, args arguments) (*mcp.CallToolResult, error) {
	if err := report(ctx, call, 1, 0); err != nil {
		return nil, err
	}
	<-ctx.Done()
	cancelled.Store(args.Tag, true)
	return nil, ctx.Err()
}

func wasCancelled(_ context.Context, _ *mcp.CallToolRequest, args arguments) (*mcp.CallToolResult, error) {
	_, found := cancelled.Load(args.Tag)
	return text(fmt.Sprint(found)), nil
}

func interviewInRounds(_ context.Context, call *mcp.CallToolRequest, args arguments) (*mcp.CallToolResult, error) {
	reply, answered := call.Params.InputResponses["question"].(*mcp.ElicitResult)
	if !answered {
		return ask(question(args.Tag), ""), nil
	}
	answer := fmt.Sprint(reply.Content["answer"])
	if call.Params.RequestState == "" {
		return ask(question("and "+answer), answer), nil
	}
	return text(call.Params.RequestState + "; " + answer), nil
}

// The SDK turns only one round into requests to a legacy client, so this one asks by itself.
func interviewInSession(ctx context.Context, call *mcp.CallToolRequest, args arguments) (*mcp.CallToolResult, error) {
	first, err := call.Session.Elicit(ctx, question(args.Tag))
	if err != nil {
		return nil, err
	}
	second, err := call.Session.Elicit(ctx, question(fmt.Sprint("and ", first.Content["answer"])))
	if err != nil {
		return nil, err
	}
	return text(fmt.Sprint(first.Content["answer"], "; ", second.Content["answer"])), nil
}

func sample(_ context.Context, call *mcp.CallToolRequest, args arguments) (*mcp.CallToolResult, error) {
	if reply, answered := call.Params.InputResponses["question"].(*mcp.CreateMessageWithToolsResult); answered {
		return &mcp.CallToolResult{Content: reply.Content}, nil
	}
	messages := []*mcp.SamplingMessage{{Role: "user", Content: &mcp.TextContent{Text: args.Tag}}}
	return ask(&mcp.CreateMessageParams{Messages: messages, MaxTokens: 20}, ""), nil
}

func roots(_ context.Context, call *mcp.CallToolRequest, _ arguments) (*mcp.CallToolResult, error) {
	if reply, answered := call.Params.InputResponses["question"].(*mcp.ListRootsResult); answered {
		return text(reply.Roots[0].URI), nil
	}
	return ask(&mcp.ListRootsParams{}, ""), nil
}

func newFixture(interview handler) *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "go", Version: "1.0.0"}, &mcp.ServerOptions{
		SubscribeHandler:   func(context.Context, *mcp.SubscribeRequest) error { return nil },
		UnsubscribeHandler: func(context.Context, *mcp.UnsubscribeRequest) error { return nil },
	})
	add := func(name, schema string, handle handler) {
		tool := &mcp.Tool{Name: name, InputSchema: json.RawMessage(schema)}
		server.AddTool(tool, func(ctx context.Context, call *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			var args arguments
			if err := json.Unmarshal(call.Params.Arguments, &args); err != nil {
				return nil, err
			}
			return handle(ctx, call, args)
		})
	}
	add("echo", tagSchema, echo)
	add("locate", regionSchema, locate)
	add("count", totalSchema, count)
	add("speak", tagSchema, speak)
	add("hang", tagSchema, hang)
	add("was_cancelled", tagSchema, wasCancelled)
	add("interview", tagSchema, interview)
	add("sample", tagSchema, sample)
	add("roots", tagSchema, roots)
	add("touch", tagSchema, func(ctx context.Context, _ *mcp.CallToolRequest, _ arguments) (*mcp.CallToolResult, error) {
		return text("touched"), server.ResourceUpdated(ctx, &mcp.ResourceUpdatedNotificationParams{URI: note})
	})
	add("grow", tagSchema, func(_ context.Context, _ *mcp.CallToolRequest, args arguments) (*mcp.CallToolResult, error) {
		add(args.Tag, tagSchema, echo)
		return text("grown"), nil
	})
	server.AddResource(&mcp.Resource{Name: "note", URI: note},
		func(context.Context, *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
			return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{{URI: note, Text: "A note"}}}, nil
		})
	return server
}

// The SDK speaks 2026-07-28 when it is stateless, and 2025-11-25 when it keeps sessions.
func serve(revision string) error {
	interview := interviewInSession
	if revision == modern {
		interview = interviewInRounds
	}
	server := newFixture(interview)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	fmt.Printf("http://%s/mcp\n", listener.Addr())
	options := &mcp.StreamableHTTPOptions{Stateless: revision == modern, PropagateRequestCancellation: true}
	return http.Serve(listener, mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, options))
}
