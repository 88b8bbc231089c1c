apiVersion: v2
name: allot
description: A GPU scheduler with queues, gangs and DRA, as one process
type: application
version: 0.1.0
appVersion: 0.1.0
