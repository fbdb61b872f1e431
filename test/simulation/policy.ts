import { PUBLISHED_POLICIES, publishedPolicy } from '../../sandbox/cloud/index.ts';

const AWS = PUBLISHED_POLICIES.aws;

/** For each feature, the published policies that do not allow it. */
const LACKED_BY = {
  readingTags: [...AWS, 'osc-0.2'],
  changingTags: ['osc-1.x', 'osc-1.x-early'],
  removingTags: [...AWS, ...PUBLISHED_POLICIES.osc],
  swappingCertificates: [...AWS, 'osc-0.2'],
  targetAttributes: ['aws-documented', 'aws-cluster-api'],
  publicIps: ['osc-0.2'],
  routes: PUBLISHED_POLICIES.osc,
  classicHealth: [...AWS, ...PUBLISHED_POLICIES.osc],
};

/** 0 allows everything, and the others are a cloud's three published policies. */
export const POLICY_NUMBERS = [0, 1, 2, 3];

/** The policy that a simulation starts with. A history can switch between it and full permissions. */
export class Policy {
  wasSwitched = false;

  constructor(dialect, number = 0) {
    this.name = PUBLISHED_POLICIES[dialect][number - 1];
  }

  enforce(cloud, options) {
    this.cloud = cloud;
    this.document = this.name && publishedPolicy(this.name, options);
    cloud.policy = this.document;
  }

  switch() {
    this.wasSwitched = true;
    this.cloud.policy = this.cloud.policy ? undefined : this.document;
  }

  /** Whether the feature may be denied at any time during the simulation. */
  mayLack(what) {
    return LACKED_BY[what].includes(this.name);
  }

  lacks(what) {
    return this.cloud.policy !== undefined && this.mayLack(what);
  }
}
