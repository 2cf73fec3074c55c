package peer;

import io.modelcontextprotocol.server.McpServerFeatures.SyncToolSpecification;
import io.modelcontextprotocol.server.McpSyncServer;
import io.modelcontextprotocol.spec.McpSchema.CallToolResult;
import io.modelcontextprotocol.spec.McpSchema.ResourcesUpdatedNotification;
import io.modelcontextprotocol.spec.McpSchema.ServerCapabilities;
import io.modelcontextprotocol.spec.McpSchema.TextContent;
import io.modelcontextprotocol.spec.McpSchema.Tool;
import java.util.Map;
import java.util.stream.IntStream;
import org.springframework.ai.mcp.annotation.McpResource;
import org.springframework.ai.mcp.annotation.McpTool;
import org.springframework.ai.mcp.annotation.context.McpSyncRequestContext;
import org.springframework.ai.mcp.customizer.McpSyncServerCustomizer;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.context.event.ApplicationReadyEvent;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Primary;
import org.springframework.context.annotation.Profile;
import org.springframework.context.event.EventListener;
import org.springframework.stereotype.Component;

/** The fixture of test/matrix/contract.js on Spring AI. */
@Component
@Profile("server")
public class Fixture {
  public record Answer(String answer) {}

  private final ObjectProvider<McpSyncServer> server;

  Fixture(ObjectProvider<McpSyncServer> server) {
    this.server = server;
  }

  /** No property turns resource subscriptions on. This replaces the starter's customizer, so it repeats that too. */
  @Bean
  @Primary
  static McpSyncServerCustomizer offerSubscriptions() {
    var capabilities = ServerCapabilities.builder().tools(true).resources(true, true).logging().build();
    return spec -> spec.capabilities(capabilities).immediateExecution(true);
  }

  @EventListener
  void announce(ApplicationReadyEvent ready) {
    var port = ready.getApplicationContext().getEnvironment().getProperty("local.server.port");
    System.out.println("http://127.0.0.1:" + port + "/mcp");
  }

  @McpResource(name = "note", uri = Peer.NOTE)
  public String note() {
    return "A note";
  }

  @McpTool
  public String echo(String tag) {
    return tag;
  }

  @McpTool
  public String count(McpSyncRequestContext context, int total) {
    IntStream.of(1, 2, 3).forEach(step -> context.progress(report -> report.progress(step).total(total)));
    return "counted";
  }

  @McpTool
  public String speak(McpSyncRequestContext context, String tag) {
    context.info(tag);
    return "spoken";
  }

  @McpTool
  public String interview(McpSyncRequestContext context, String tag) {
    var first = ask(context, tag);
    return first + "; " + ask(context, "and " + first);
  }

  @McpTool
  public String sample(McpSyncRequestContext context, String tag) {
    return ((TextContent) context.sample(request -> request.message(tag).maxTokens(20)).content()).text();
  }

  @McpTool
  public String roots(McpSyncRequestContext context, String tag) {
    return context.roots().roots().get(0).uri();
  }

  @McpTool
  public String touch(String tag) {
    server.getObject().notifyResourcesUpdated(new ResourcesUpdatedNotification(Peer.NOTE));
    return "touched";
  }

  @McpTool
  public String grow(String tag) {
    var tool = Tool.builder(tag, Map.<String, Object>of("type", "object")).build();
    var result = CallToolResult.builder().addTextContent(tag).build();
    server.getObject().addTool(new SyncToolSpecification(tool, (exchange, call) -> result));
    return "grown";
  }

  private static String ask(McpSyncRequestContext context, String message) {
    return context.elicit(question -> question.message(message), Answer.class).structuredContent().answer();
  }
}
