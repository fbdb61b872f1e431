apiVersion: v2
name: outrigger
description: A Kubernetes cloud controller manager for Outscale and AWS
type: application
version: 0.2.0
appVersion: 0.2.0
