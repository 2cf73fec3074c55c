package peer;

import io.modelcontextprotocol.client.McpClient;
import io.modelcontextprotocol.client.McpSyncClient;
import io.modelcontextprotocol.spec.McpSchema.*;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import org.springframework.ai.mcp.customizer.McpClientCustomizer;
import org.springframework.boot.ApplicationRunner;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Profile;
import tools.jackson.databind.json.JsonMapper;

/** The checks of test/matrix/features.js on Spring AI's client. The arguments name the features. */
@Configuration(proxyBeanMethods = false)
@Profile("client")
public class Checks {
  private final Set<String> told = ConcurrentHashMap.newKeySet();
  private McpSyncClient client;

  @Bean
  McpClientCustomizer<McpClient.SyncSpec> host() {
    return (name, spec) -> spec
        .capabilities(ClientCapabilities.builder().roots(false).sampling().elicitation().build())
        .roots(new Root(Peer.ROOT, "project"))
        .elicitation(question -> new ElicitResult(ElicitResult.Action.ACCEPT, Map.of("answer", "re " + question.message())))
        .sampling(request -> {
          var prompt = ((TextContent) request.messages().get(0).content()).text();
          return CreateMessageResult.builder(Role.ASSISTANT, "re " + prompt, "parrot").build();
        })
        .progressConsumer(step -> told.add(step.progressToken() + " " + step.progress() + "/" + step.total()))
        .loggingConsumer(message -> told.add(message.level() + " " + message.data()))
        .resourcesUpdateConsumer(contents -> contents.forEach(content -> told.add("updated " + content.uri())))
        .toolsChangeConsumer(tools -> tools.forEach(tool -> told.add("listed " + tool.name())));
  }

  @Bean
  ApplicationRunner report(List<McpSyncClient> clients) {
    return arguments -> {
      client = clients.get(0);
      var outcomes = new LinkedHashMap<String, String>();
      for (var feature : arguments.getNonOptionArgs()) {
        try {
          check(feature, "t" + UUID.randomUUID().toString().substring(0, 8));
          outcomes.put(feature, "ok");
        } catch (RuntimeException failure) {
          outcomes.put(feature, failure.toString());
        }
      }
      var revision = client.getCurrentInitializationResult().protocolVersion();
      System.out.println(new JsonMapper().writeValueAsString(Map.of("revision", revision, "outcomes", outcomes)));
      System.exit(0);
    };
  }

  private void check(String feature, String tag) throws InterruptedException {
    switch (feature) {
      case "call" -> {
        var text = tag + " naïve € 🌊\nsecond line";
        expectCall("echo", Map.of("tag", text), text);
      }
      case "progress" -> {
        expectCall("count", Map.of("total", 7), "counted");
        for (var step : List.of("1.0", "2.0", "3.0")) awaitTold("count " + step + "/7.0");
      }
      case "log" -> {
        client.setLoggingLevel(LoggingLevel.INFO);
        expectCall("speak", Map.of("tag", tag), "spoken");
        awaitTold("INFO " + tag);
      }
      case "two questions" -> expectCall("interview", Map.of("tag", tag), "re " + tag + "; re and re " + tag);
      case "sampling" -> expectCall("sample", Map.of("tag", tag), "re " + tag);
      case "roots" -> expectCall("roots", Map.of("tag", tag), Peer.ROOT);
      case "resource update" -> {
        client.subscribeResource(new SubscribeRequest(Peer.NOTE));
        expectCall("touch", Map.of("tag", tag), "touched");
        awaitTold("updated " + Peer.NOTE);
      }
      case "list change" -> {
        expectCall("grow", Map.of("tag", tag), "grown");
        awaitTold("listed " + tag);
      }
      default -> throw new IllegalArgumentException("There is no check for " + feature);
    }
  }

  private void expectCall(String tool, Map<String, Object> arguments, String expected) {
    var result = client.callTool(new CallToolRequest(tool, arguments, Map.of("progressToken", tool)));
    var text = ((TextContent) result.content().get(0)).text();
    if (!text.equals(expected)) throw new IllegalStateException("Got " + text + ", expected " + expected);
  }

  private void awaitTold(String event) throws InterruptedException {
    for (var waited = 0; !told.contains(event); waited += 10) {
      if (waited > 15_000) throw new IllegalStateException("Was never told " + event + ", only " + told);
      Thread.sleep(10);
    }
  }
}
