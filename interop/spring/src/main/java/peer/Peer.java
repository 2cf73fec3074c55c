package peer;

import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;

/** Runs {@link Fixture} under the profile "server", and {@link Checks} under "client". */
@SpringBootApplication(proxyBeanMethods = false)
public class Peer {
  static final String NOTE = "fixture://note";
  static final String ROOT = "file:///workspace/project";

  public static void main(String[] args) {
    SpringApplication.run(Peer.class, args);
  }
}
