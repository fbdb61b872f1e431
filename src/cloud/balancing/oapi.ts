import { HttpRequest } from '@smithy/core/protocols';
import type { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { Sha256 } from '@aws-crypto/sha256-js';
import type { NodeHttpHandler } from '@smithy/node-http-handler';
import { SignatureV4 } from '@smithy/signature-v4';
import type { Context } from '../../base/context.ts';
import type { ApiInvoker } from '../calls/api-invoker.ts';
import type { Refusal } from '../calls/cloud-error.ts';
import { allPages } from '../calls/sdk-api.ts';
import { nonEmpty } from '../compute/describe.ts';
import type { BalancerAddresses, BalancerSpec, PublicIp } from '../model/resources.ts';
import { fromWireTags, toWireTags } from '../model/tags.ts';
import type { Access } from '../startup/access.ts';

const POOL_TAG = 'OscK8sIPPool';

/** Every call we make to OAPI. */
export const OAPI_ACTIONS = [
  'CreateLoadBalancer',
  'UpdateLoadBalancer',
  'ReadLoadBalancers',
  'ReadPublicIps',
] as const;

/** The part of each reply that we read. */
interface Replies {
  CreateLoadBalancer: { LoadBalancer?: { DnsName?: string } };
  UpdateLoadBalancer: object;
  ReadLoadBalancers: {
    LoadBalancers?: { LoadBalancerName?: string; State?: string; PublicIp?: string; PrivateIp?: string }[];
  };
  ReadPublicIps: {
    PublicIps?: {
      PublicIpId?: string;
      PublicIp?: string;
      LinkPublicIpId?: string;
      Tags?: { Key?: string; Value?: string }[];
    }[];
    NextPageToken?: string;
  };
}

interface ErrorReply {
  Errors?: { Code?: string; Type?: string; ItemCache?: string }[];
  ResponseContext?: { RequestId?: string };
  /** From an `application/problem+json` body. */
  title?: string;
  detail?: string;
}

/** Outscale's own API, for the few things that LBU cannot do. A plain Service never needs it. */
export class Oapi {
  constructor(
    private readonly invoker: ApiInvoker,
    private readonly access: Pick<Access, 'endpoint' | 'credentials'>,
    private readonly http: NodeHttpHandler,
  ) {}

  /** Returns the new balancer's DNS name. */
  async createBalancer(ctx: Context, spec: BalancerSpec, publicIp: string): Promise<string> {
    const { LoadBalancer } = await this.#call(ctx, 'CreateLoadBalancer', {
      LoadBalancerName: spec.name,
      LoadBalancerType: spec.scheme,
      PublicIp: publicIp,
      Tags: toWireTags(spec.tags),
      Listeners: spec.listeners.map((listener) => ({
        LoadBalancerPort: listener.port,
        LoadBalancerProtocol: listener.protocol,
        BackendPort: listener.backendPort,
        BackendProtocol: listener.backendProtocol,
        ServerCertificateId: listener.certificate,
      })),
      ...(spec.subnetIds.length > 0
        ? { Subnets: spec.subnetIds, SecurityGroups: spec.groupIds }
        : { SubregionNames: spec.zones }),
    });
    return LoadBalancer?.DnsName ?? '';
  }

  setGroups(ctx: Context, name: string, groupIds: readonly string[]): Promise<object> {
    return this.#call(ctx, 'UpdateLoadBalancer', { LoadBalancerName: name, SecurityGroups: groupIds });
  }

  /** Without an address, the balancer goes back to one that Outscale owns. */
  setPublicIp(ctx: Context, name: string, address: string | undefined): Promise<object> {
    return this.#call(ctx, 'UpdateLoadBalancer', { LoadBalancerName: name, PublicIp: address ?? '' });
  }

  async readAddresses(ctx: Context): Promise<[name: string, BalancerAddresses][]> {
    const { LoadBalancers = [] } = await this.#call(ctx, 'ReadLoadBalancers', {});
    return LoadBalancers.filter(({ State }) => State !== 'deleting' && State !== 'deleted').map(
      ({ LoadBalancerName = '', PublicIp, PrivateIp }) => [
        LoadBalancerName,
        { publicIp: nonEmpty(PublicIp), privateIp: nonEmpty(PrivateIp) },
      ],
    );
  }

  readPublicIps(ctx: Context): Promise<PublicIp[]> {
    return allPages(async (NextPageToken) => {
      const page = await this.#call(ctx, 'ReadPublicIps', { ResultsPerPage: 1000, NextPageToken });
      const ips = (page.PublicIps ?? []).map(({ PublicIpId = '', PublicIp = '', LinkPublicIpId, Tags }) => ({
        id: PublicIpId,
        address: PublicIp,
        pool: fromWireTags(Tags).get(POOL_TAG),
        inUse: nonEmpty(LinkPublicIpId) !== undefined,
      }));
      return [ips, page.NextPageToken];
    });
  }

  async #call<Action extends (typeof OAPI_ACTIONS)[number]>(
    ctx: Context,
    action: Action,
    input: object,
  ): Promise<Replies[Action]> {
    const { url, signingName: service, signingRegion: region } = this.access.endpoint('oapi');
    const { protocol, host, hostname, port, pathname } = new URL(`${url}/${action}`);
    const signer = new SignatureV4({ credentials: this.access.credentials, service, region, sha256: Sha256 });
    const body = JSON.stringify(input);

    return this.invoker.call(ctx, 'api', action, async (abortSignal) => {
      const request = await signer.sign({
        method: 'POST',
        protocol,
        hostname,
        port: port ? Number(port) : undefined,
        path: pathname,
        headers: {
          host,
          'content-type': 'application/json',
          'content-length': String(Buffer.byteLength(body)),
        },
        body,
      });
      const { response } = await this.http.handle(new HttpRequest(request), {
        abortSignal,
      });
      const reply = await text(response.body as Readable);
      if (response.statusCode !== 200) throw refusalIn(reply, response.statusCode);
      return JSON.parse(reply) as Replies[Action];
    });
  }
}

function refusalIn(body: string, httpStatusCode: number): Error & Refusal {
  const { Errors: [first] = [], ResponseContext, title, detail } = parseErrorReply(body);
  const words = [first?.Type ?? title, first?.ItemCache ?? detail].filter(Boolean).join(', ');
  return Object.assign(new Error(words || 'no reason was given'), {
    Code: first?.Code,
    $metadata: { httpStatusCode, requestId: ResponseContext?.RequestId },
  });
}

/** A gateway in front of OAPI may answer in HTML. */
function parseErrorReply(body: string): ErrorReply {
  try {
    return (JSON.parse(body) as ErrorReply | null) ?? {};
  } catch {
    return {};
  }
}
