package main

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// A probe runs one check. Its methods panic when the check fails, and run turns that into the outcome.
type probe struct {
	ctx     context.Context
	session *mcp.ClientSession
	tag     string
}

// What the server has told the client, in order, by kind.
var (
	questions = make(chan string, 64)
	progress  = make(chan string, 64)
	logs      = make(chan string, 64)
	updates   = make(chan string, 1024)
	changes   = make(chan string, 64)
)

func must(err error) {
	if err != nil {
		panic(err)
	}
}

func expect(actual, expected any) {
	if actual != expected {
		panic(fmt.Sprintf("got %#v, expected %#v", actual, expected))
	}
}

func (p probe) next(told chan string) string {
	select {
	case value := <-told:
		return value
	case <-p.ctx.Done():
		panic("the notification never came")
	}
}

func (p probe) params(name, key string, value any) *mcp.CallToolParams {
	meta := mcp.Meta{"progressToken": p.tag}
	if p.session.InitializeResult().ProtocolVersion == modern {
		meta[mcp.MetaKeyLogLevel] = "info"
	}
	return &mcp.CallToolParams{Name: name, Arguments: map[string]any{key: value}, Meta: meta}
}

func (p probe) call(name, key string, value any) string {
	result, err := p.session.CallTool(p.ctx, p.params(name, key, value))
	must(err)
	return result.Content[0].(*mcp.TextContent).Text
}

func (p probe) lists(name string) bool {
	result, err := p.session.ListTools(p.ctx, nil)
	must(err)
	return slices.ContainsFunc(result.Tools, func(tool *mcp.Tool) bool { return tool.Name == name })
}

var checks = map[string]func(probe){
	"call": func(p probe) {
		tag := p.tag + " naïve € 🌊\nsecond line"
		expect(p.call("echo", "tag", tag), tag)
	},
	"mirrored header": func(p probe) {
		expect(p.lists("locate"), true)
		for _, region := range []string{"eu-west", "São Paulo"} {
			expect(p.call("locate", "region", region), region)
		}
	},
	"progress": func(p probe) {
		expect(p.call("count", "total", 7), "counted")
		for _, step := range []string{"1/7", "2/7", "3/7"} {
			expect(p.next(progress), p.tag+" "+step)
		}
	},
	"log": func(p probe) {
		if p.session.InitializeResult().ProtocolVersion != modern {
			must(p.session.SetLoggingLevel(p.ctx, &mcp.SetLoggingLevelParams{Level: "info"}))
		}
		expect(p.call("speak", "tag", p.tag), "spoken")
		expect(p.next(logs), "info "+p.tag)
	},
	"two questions": func(p probe) {
		expect(p.call("interview", "tag", p.tag), "re "+p.tag+"; re and re "+p.tag)
		expect(len(questions), 2)
	},
	"sampling": func(p probe) { expect(p.call("sample", "tag", p.tag), "re "+p.tag) },
	"roots":    func(p probe) { expect(p.call("roots", "tag", p.tag), root) },
	"resource update": func(p probe) {
		must(p.session.Subscribe(p.ctx, &mcp.SubscribeParams{URI: note}))
		// On 2026-07-28 Subscribe returns before the acknowledgement, so an early change may go unheard.
		for len(updates) == 0 {
			expect(p.call("touch", "tag", p.tag), "touched")
			time.Sleep(50 * time.Millisecond)
		}
		expect(p.next(updates), note)
	},
	"list change": func(p probe) {
		expect(p.call("grow", "tag", p.tag), "grown")
		p.next(changes)
		expect(p.lists(p.tag), true)
	},
	"cancel": func(p probe) {
		ctx, cancel := context.WithCancel(p.ctx)
		defer cancel()
		go p.session.CallTool(ctx, p.params("hang", "tag", p.tag))
		expect(p.next(progress), p.tag+" 1/0")
		cancel()
		for p.call("was_cancelled", "tag", p.tag) != "true" {
			time.Sleep(50 * time.Millisecond)
		}
	},
}

func run(session *mcp.ClientSession, feature string) (outcome string) {
	ctx, cancel := context.WithTimeout(context.Background(), 15*time.Second)
	defer cancel()
	defer func() {
		if failure := recover(); failure != nil {
			outcome = fmt.Sprint(failure)
		}
	}()
	checks[feature](probe{ctx, session, "t" + rand.Text()[:8]})
	return "ok"
}

func newClient() *mcp.Client {
	client := mcp.NewClient(&mcp.Implementation{Name: "go", Version: "1.0.0"}, &mcp.ClientOptions{
		ElicitationHandler: func(_ context.Context, request *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
			questions <- request.Params.Message
			return &mcp.ElicitResult{Action: "accept", Content: map[string]any{"answer": "re " + request.Params.Message}}, nil
		},
		CreateMessageHandler: func(_ context.Context, request *mcp.CreateMessageRequest) (*mcp.CreateMessageResult, error) {
			prompt := request.Params.Messages[0].Content.(*mcp.TextContent).Text
			return &mcp.CreateMessageResult{Role: "assistant", Model: "parrot", Content: &mcp.TextContent{Text: "re " + prompt}}, nil
		},
		ProgressNotificationHandler: func(_ context.Context, request *mcp.ProgressNotificationClientRequest) {
			progress <- fmt.Sprintf("%v %v/%v", request.Params.ProgressToken, request.Params.Progress, request.Params.Total)
		},
		LoggingMessageHandler: func(_ context.Context, request *mcp.LoggingMessageRequest) {
			logs <- fmt.Sprintf("%v %v", request.Params.Level, request.Params.Data)
		},
		ResourceUpdatedHandler: func(_ context.Context, request *mcp.ResourceUpdatedNotificationRequest) {
			updates <- request.Params.URI
		},
		ToolListChangedHandler: func(context.Context, *mcp.ToolListChangedRequest) { changes <- "tools" },
	})
	client.AddRoots(&mcp.Root{URI: root})
	return client
}

func check(url, revision string, features []string) error {
	transport := &mcp.StreamableClientTransport{Endpoint: url}
	session, err := newClient().Connect(context.Background(), transport, &mcp.ClientSessionOptions{ProtocolVersion: revision})
	if err != nil {
		return err
	}
	outcomes := map[string]string{}
	for _, feature := range features {
		outcomes[feature] = run(session, feature)
	}
	report := map[string]any{"revision": session.InitializeResult().ProtocolVersion, "outcomes": outcomes}
	if err := json.NewEncoder(os.Stdout).Encode(report); err != nil {
		return err
	}
	return session.Close()
}
