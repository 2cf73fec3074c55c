import type { Logger, Service } from "../client.js";
import { observe } from "../node.js";
import { messageOf, usageError } from "./failure.js";
import type { ObserveFlags } from "./observe-flags.js";

/** The service, watched as the flags say. If that cannot be done, it is closed. */
export async function observeByFlags(service: Service, flags: ObserveFlags, logger: Logger): Promise<Service> {
  const { logCalls, metricsPort, metricsHost, spans } = flags;
  const metricsToken = process.env.MILLRACE_METRICS_TOKEN;
  try {
    if (metricsHost !== undefined && metricsPort === undefined) throw usageError("--metrics-host needs --metrics-port");
    const observed = await observe(service, { logCalls, metricsPort, metricsHost, metricsToken, spans, logger });
    if (observed.metricsUrl) logger.info({ url: observed.metricsUrl }, "Serving metrics");
    return observed;
  } catch (error) {
    await service.close?.();
    if (!(error as NodeJS.ErrnoException).syscall) throw error;
    throw usageError(messageOf(error), "Choose another --metrics-port or --metrics-host.");
  }
}
