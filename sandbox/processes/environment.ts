const EXTERNAL_ACCESS_VARIABLE = /^(AWS_|OSC_|KUBERNETES_|KUBECONFIG$|(HTTPS?|ALL|NO)_PROXY$)/i;

/** The environment without the variables that could lead a program to a real cloud, cluster or proxy. */
export function withoutCloudAccess(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  return Object.fromEntries(Object.entries(env).filter(([name]) => !EXTERNAL_ACCESS_VARIABLE.test(name)));
}
