apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: queues.allot.dev
spec:
  group: allot.dev
  scope: Cluster
  names: {kind: Queue, listKind: QueueList, plural: queues, singular: queue}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      additionalPrinterColumns:
        - {name: Parent, type: string, jsonPath: .spec.parent}
        - {name: Quota, type: string, jsonPath: .status.quota}
        - {name: Share, type: string, jsonPath: .status.share}
        - {name: Used, type: string, jsonPath: .status.used}
        - {name: Borrowed, type: string, jsonPath: .status.borrowed}
        - {name: Wanted, type: string, jsonPath: .status.wanted, priority: 1}
        - {name: Running, type: integer, jsonPath: .status.running}
        - {name: Waiting, type: integer, jsonPath: .status.waiting}
        - {name: State, type: string, jsonPath: .status.state}
        - {name: Message, type: string, jsonPath: .status.message, priority: 1}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          description: A part of the cluster's GPUs, and who may use it.
          type: object
          properties:
            spec:
              type: object
              properties:
                parent:
                  description: The queue above it. A queue's amounts cover all the queues below it.
                  type: string
                # A schema cannot say "a number or a map". allot checks these, and reports in `status`.
                quota:
                  description: >-
                    What it gets back on demand: a number of GPUs of any model, or a map of gpus,
                    cpus, memory and GPU models.
                  x-kubernetes-preserve-unknown-fields: true
                limit:
                  description: The most that it may use, written as quota is.
                  x-kubernetes-preserve-unknown-fields: true
                lend:
                  description: The most of its idle quota that others may use, written as quota is.
                  x-kubernetes-preserve-unknown-fields: true
                weight:
                  description: Its part of what is left after quotas. The default is 1.
                  type: number
                  minimum: 0
                turn:
                  description: >-
                    After running this long in total, a preemptible job that checkpoints yields to
                    one that has not.
                  x-kubernetes-int-or-string: true
                namespaces:
                  description: The namespaces whose pods may use it. The default is all.
                  type: array
                  items: {type: string}
                users:
                  description: Who may submit to it on a server. Pods are admitted by namespaces.
                  type: array
                  items: {type: string}
                groups:
                  description: Who may submit to it on a server. Pods are admitted by namespaces.
                  type: array
                  items: {type: string}
                defaults:
                  description: Job keys for the jobs that leave them out.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                max:
                  description: The most that a job may ask for, by job key.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
            status:
              type: object
              properties:
                quota: {type: string, description: GPUs that it gets back on demand.}
                share: {type: string, description: GPUs that are its fair share now.}
                used: {type: string, description: GPUs that its jobs hold.}
                borrowed: {type: string, description: GPUs in use above its quota.}
                wanted: {type: string, description: GPUs that its jobs ask for.}
                running: {type: integer, description: Jobs that run.}
                waiting: {type: integer, description: Jobs that wait.}
                state: {type: string, enum: [Active, Invalid]}
                message: {type: string, description: Why it is invalid.}
