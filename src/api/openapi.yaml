openapi: "3.1.0"
info:
  title: allot
  version: "1"
  description: "docs/api.md says what the fields mean. Later versions add fields, and remove none."
  license: {name: Apache-2.0, identifier: Apache-2.0}
tags: [{name: server, description: On one server}, {name: kubernetes, description: On Kubernetes}]
security: [{token: []}]
paths:
  /v1/jobs:
    post:
      operationId: submit
      summary: "Queue jobs, all or none"
      tags: [server]
      requestBody:
        required: true
        content: {application/json: {schema: {"$ref": "#/components/schemas/Submission"}}}
      responses:
        "201": {description: Done, content: {application/json: {schema: {"$ref": "#/components/schemas/Receipt"}}}}
        default: {"$ref": "#/components/responses/refusal"}
    get:
      operationId: listJobs
      summary: "A page of the live jobs, or of all"
      tags: [server, kubernetes]
      parameters: [{name: after, in: query, schema: {type: integer}}, {name: all, in: query, schema: {type: integer}}]
      responses:
        "200":
          description: Done
          content: {application/json: {schema: {type: array, items: {"$ref": "#/components/schemas/Job"}}}}
        default: {"$ref": "#/components/responses/refusal"}
  /v1/dry-run:
    post:
      operationId: dryRun
      summary: What would become of jobs
      tags: [server]
      requestBody:
        required: true
        content: {application/json: {schema: {"$ref": "#/components/schemas/Submission"}}}
      responses:
        "200":
          description: Done
          content:
            application/json:
              schema:
                anyOf:
                  - {"$ref": "#/components/schemas/DryRun"}
                  - {type: array, items: {"$ref": "#/components/schemas/DryRun"}}
        default: {"$ref": "#/components/responses/refusal"}
  "/v1/jobs/{id}":
    get:
      operationId: showJob
      summary: A job
      tags: [server, kubernetes]
      parameters: [{"$ref": "#/components/parameters/id"}]
      responses:
        "200": {description: Done, content: {application/json: {schema: {"$ref": "#/components/schemas/Job"}}}}
        default: {"$ref": "#/components/responses/refusal"}
  "/v1/jobs/{id}/why":
    get:
      operationId: why
      summary: Why a job is as it is
      tags: [server, kubernetes]
      parameters: [{"$ref": "#/components/parameters/id"}, {name: brief, in: query, schema: {type: integer}}]
      responses:
        "200": {description: Done, content: {application/json: {schema: {"$ref": "#/components/schemas/Why"}}}}
        default: {"$ref": "#/components/responses/refusal"}
  "/v1/jobs/{id}/wait":
    get:
      operationId: waitForJob
      summary: "A job, once it has ended or left that state"
      tags: [server, kubernetes]
      parameters: [{"$ref": "#/components/parameters/id"}, {name: while, in: query, schema: {type: string}}]
      responses:
        "200": {description: Done, content: {application/json: {schema: {"$ref": "#/components/schemas/Job"}}}}
        default: {"$ref": "#/components/responses/refusal"}
  "/v1/jobs/{id}/logs":
    get:
      operationId: logs
      summary: "Up to 1 MiB of a job's output"
      tags: [server]
      parameters:
        - {"$ref": "#/components/parameters/id"}
        - {name: offset, in: query, schema: {type: integer}}
        - {name: tail, in: query, schema: {type: integer}}
      responses:
        "200": {description: Done, content: {application/octet-stream: {schema: {type: string}}}}
        default: {"$ref": "#/components/responses/refusal"}
  "/v1/jobs/{id}/telemetry":
    get:
      operationId: telemetry
      summary: "A job's readings"
      tags: [server, kubernetes]
      parameters: [{"$ref": "#/components/parameters/id"}, {name: brief, in: query, schema: {type: integer}}]
      responses:
        "200": {description: Done, content: {application/json: {schema: {"$ref": "#/components/schemas/Telemetry"}}}}
        default: {"$ref": "#/components/responses/refusal"}
  "/v1/jobs/{id}/cancel":
    post:
      operationId: cancelJob
      summary: Cancel a job
      tags: [server]
      parameters: [{"$ref": "#/components/parameters/id"}]
      requestBody: {required: true, content: {application/json: {schema: {type: object}}}}
      responses:
        "200":
          description: Done
          content:
            application/json:
              schema:
                type: object
                required: [id, was]
                properties:
                  id: {type: integer}
                  was: {enum: [waiting, starting, running, stopping, asleep, succeeded, failed, cancelled]}
        default: {"$ref": "#/components/responses/refusal"}
  "/v1/jobs/{id}/update":
    post:
      operationId: updateJob
      summary: "Change some of a job's keys"
      tags: [server]
      parameters: [{"$ref": "#/components/parameters/id"}]
      requestBody: {required: true, content: {application/json: {schema: {"$ref": "#/components/schemas/JobKeys"}}}}
      responses:
        "200": {description: Done, content: {application/json: {schema: {"$ref": "#/components/schemas/Job"}}}}
        default: {"$ref": "#/components/responses/refusal"}
  /v1/cancel:
    post:
      operationId: cancelJobs
      summary: Cancel the jobs that have all of these
      tags: [server]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties: {name: {type: string}, queue: {type: string}, user: {type: string}, state: {type: string}, array: {type: integer}}
      responses:
        "200":
          description: Done
          content:
            application/json:
              schema: {type: object, required: [ids], properties: {ids: {type: array, items: {type: integer}}}}
        default: {"$ref": "#/components/responses/refusal"}
  /v1/events:
    get:
      operationId: listEvents
      summary: A page of the journal
      tags: [server, kubernetes]
      parameters:
        - {name: after, in: query, schema: {type: integer}}
        - {name: job, in: query, schema: {type: integer}}
        - {name: from, in: query, schema: {type: string}}
        - {name: to, in: query, schema: {type: string}}
      responses:
        "200":
          description: Done
          content: {application/json: {schema: {type: array, items: {"$ref": "#/components/schemas/Event"}}}}
        default: {"$ref": "#/components/responses/refusal"}
  /v1/accounts:
    get:
      operationId: listAccounts
      summary: A page of the accounts
      tags: [server, kubernetes]
      parameters:
        - {name: after, in: query, schema: {type: integer}}
        - {name: from, in: query, schema: {type: string}}
        - {name: to, in: query, schema: {type: string}}
      responses:
        "200":
          description: Done
          content: {application/json: {schema: {type: array, items: {"$ref": "#/components/schemas/Event"}}}}
        default: {"$ref": "#/components/responses/refusal"}
  /v1/reports/capacity:
    get:
      operationId: reportCapacity
      summary: GPU time by class
      tags: [server, kubernetes]
      parameters:
        - {name: by, in: query, schema: {type: string}}
        - {name: from, in: query, schema: {type: string}}
        - {name: to, in: query, schema: {type: string}}
        - {name: brief, in: query, schema: {type: integer}}
      responses:
        "200":
          description: Done
          content: {application/json: {schema: {"$ref": "#/components/schemas/CapacityReport"}}}
        default: {"$ref": "#/components/responses/refusal"}
  /v1/reports/usage:
    get:
      operationId: reportUsage
      summary: "GPU-hours, energy and cost"
      tags: [server, kubernetes]
      parameters:
        - {name: by, in: query, schema: {type: string}}
        - {name: from, in: query, schema: {type: string}}
        - {name: to, in: query, schema: {type: string}}
      responses:
        "200":
          description: Done
          content: {application/json: {schema: {"$ref": "#/components/schemas/UsageReport"}}}
        default: {"$ref": "#/components/responses/refusal"}
  /v1/reports/stages:
    get:
      operationId: reportStages
      summary: Time and failures by stage
      tags: [server, kubernetes]
      parameters:
        - {name: by, in: query, schema: {type: string}}
        - {name: from, in: query, schema: {type: string}}
        - {name: to, in: query, schema: {type: string}}
      responses:
        "200":
          description: Done
          content: {application/json: {schema: {"$ref": "#/components/schemas/StagesReport"}}}
        default: {"$ref": "#/components/responses/refusal"}
  /v1/reports/owner:
    get:
      operationId: reportOwner
      summary: What each machine did
      tags: [server, kubernetes]
      parameters: [{name: from, in: query, schema: {type: string}}, {name: to, in: query, schema: {type: string}}]
      responses:
        "200":
          description: Done
          content: {application/json: {schema: {"$ref": "#/components/schemas/OwnerReport"}}}
        default: {"$ref": "#/components/responses/refusal"}
  /v1/fit:
    post:
      operationId: fit
      summary: How many replicas of such a job would start now
      tags: [server, kubernetes]
      requestBody: {required: true, content: {application/json: {schema: {"$ref": "#/components/schemas/JobKeys"}}}}
      responses:
        "200": {description: Done, content: {application/json: {schema: {"$ref": "#/components/schemas/Fit"}}}}
        default: {"$ref": "#/components/responses/refusal"}
  /v1/overview:
    get:
      operationId: overview
      summary: "Nodes, jobs and queues at a glance"
      tags: [server, kubernetes]
      responses:
        "200": {description: Done, content: {application/json: {schema: {"$ref": "#/components/schemas/Overview"}}}}
        default: {"$ref": "#/components/responses/refusal"}
  /v1/dashboard:
    post:
      operationId: openDashboard
      summary: Where the dashboard is
      tags: [server, kubernetes]
      requestBody: {required: true, content: {application/json: {schema: {type: object}}}}
      responses:
        "200":
          description: Done
          content: {application/json: {schema: {type: object, required: [url], properties: {url: {type: string}}}}}
        default: {"$ref": "#/components/responses/refusal"}
  /v1/gpus:
    get:
      operationId: listGpus
      summary: "The GPUs. On Kubernetes, `node` picks one node"
      tags: [server, kubernetes]
      parameters: [{name: node, in: query, schema: {type: string}}]
      responses:
        "200":
          description: Done
          content: {application/json: {schema: {type: array, items: {"$ref": "#/components/schemas/Gpu"}}}}
        default: {"$ref": "#/components/responses/refusal"}
  /v1/queues:
    get:
      operationId: listQueues
      summary: "The queues, each before its children"
      tags: [server, kubernetes]
      responses:
        "200":
          description: Done
          content: {application/json: {schema: {type: array, items: {"$ref": "#/components/schemas/Queue"}}}}
        default: {"$ref": "#/components/responses/refusal"}
  /v1/findings:
    get:
      operationId: listFindings
      summary: "The open findings, or the closed ones too"
      tags: [server, kubernetes]
      parameters: [{name: all, in: query, schema: {type: integer}}]
      responses:
        "200":
          description: Done
          content: {application/json: {schema: {type: array, items: {"$ref": "#/components/schemas/Finding"}}}}
        default: {"$ref": "#/components/responses/refusal"}
  /v1/server:
    get:
      operationId: showServer
      summary: "The server, and its warnings"
      tags: [server, kubernetes]
      parameters: [{name: brief, in: query, schema: {type: integer}}]
      responses:
        "200": {description: Done, content: {application/json: {schema: {"$ref": "#/components/schemas/Server"}}}}
        default: {"$ref": "#/components/responses/refusal"}
  /v1/reload:
    post:
      operationId: reload
      summary: Read the configuration again
      tags: [server]
      requestBody: {required: true, content: {application/json: {schema: {type: object}}}}
      responses:
        "200": {description: Done, content: {application/json: {schema: {"$ref": "#/components/schemas/Server"}}}}
        default: {"$ref": "#/components/responses/refusal"}
  /v1/drain:
    post:
      operationId: drain
      summary: Start nothing new there
      tags: [server]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [target]
              properties:
                target: {type: string}
                reason: {type: string}
                grace: {type: string}
                evict: {type: boolean}
      responses:
        "200": {description: Done, content: {application/json: {schema: {"$ref": "#/components/schemas/Outage"}}}}
        default: {"$ref": "#/components/responses/refusal"}
  /v1/fail:
    post:
      operationId: fail
      summary: Mark hardware as broken
      tags: [server]
      requestBody:
        required: true
        content:
          application/json:
            schema: {type: object, required: [target], properties: {target: {type: string}, reason: {type: string}}}
      responses:
        "200": {description: Done, content: {application/json: {schema: {"$ref": "#/components/schemas/Outage"}}}}
        default: {"$ref": "#/components/responses/refusal"}
  /v1/withdraw:
    post:
      operationId: withdraw
      summary: Give a node back to its owner
      tags: [server, kubernetes]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [target]
              properties: {target: {type: string}, grace: {type: string}, reason: {type: string}}
      responses:
        "200":
          description: Done
          content:
            application/json:
              schema:
                type: object
                required: [target, state]
                properties:
                  target: {type: string}
                  state: {type: string}
                  stopping: {type: integer}
                  free_by: {type: string, format: date-time}
                  free_in_seconds: {type: number}
        default: {"$ref": "#/components/responses/refusal"}
  /v1/resume:
    post:
      operationId: resume
      summary: Put hardware back in service
      tags: [server, kubernetes]
      requestBody:
        required: true
        content:
          application/json: {schema: {type: object, required: [target], properties: {target: {type: string}}}}
      responses:
        "200":
          description: Done
          content:
            application/json:
              schema:
                type: object
                required: [target, changed]
                properties:
                  target: {type: string}
                  changed: {type: boolean}
                  cordoned: {type: boolean}
                  state: {type: [string, "null"]}
        default: {"$ref": "#/components/responses/refusal"}
  /v1/reservations:
    post:
      operationId: reserve
      summary: Keep GPUs for a queue
      tags: [server]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [gpus, until]
              properties:
                gpus: {type: integer}
                until: {type: string}
                from: {type: string}
                queue: {type: string}
                models: {type: array, items: {type: string}}
      responses:
        "201":
          description: Done
          content: {application/json: {schema: {"$ref": "#/components/schemas/Reservation"}}}
        default: {"$ref": "#/components/responses/refusal"}
    get:
      operationId: listReservations
      summary: The reservations that are not over
      tags: [server]
      responses:
        "200":
          description: Done
          content: {application/json: {schema: {type: array, items: {"$ref": "#/components/schemas/Reservation"}}}}
        default: {"$ref": "#/components/responses/refusal"}
  "/v1/reservations/{id}/cancel":
    post:
      operationId: cancelReservation
      summary: Cancel a reservation
      tags: [server]
      parameters: [{"$ref": "#/components/parameters/id"}]
      requestBody: {required: true, content: {application/json: {schema: {type: object}}}}
      responses:
        "200":
          description: Done
          content: {application/json: {schema: {type: object, required: [id], properties: {id: {type: integer}}}}}
        default: {"$ref": "#/components/responses/refusal"}
  /v1/tokens:
    post:
      operationId: createToken
      summary: "Make a token, on the Unix socket only"
      tags: [server]
      requestBody:
        required: true
        content:
          application/json:
            schema: {type: object, properties: {user: {type: string}, name: {type: string}, expires: {type: string}}}
      responses:
        "201": {description: Done, content: {application/json: {schema: {"$ref": "#/components/schemas/Token"}}}}
        default: {"$ref": "#/components/responses/refusal"}
    get:
      operationId: listTokens
      summary: "Your tokens or, for an administrator, all"
      tags: [server]
      responses:
        "200":
          description: Done
          content: {application/json: {schema: {type: array, items: {"$ref": "#/components/schemas/Token"}}}}
        default: {"$ref": "#/components/responses/refusal"}
  "/v1/tokens/{id}/revoke":
    post:
      operationId: revokeToken
      summary: Revoke a token
      tags: [server]
      parameters: [{"$ref": "#/components/parameters/id"}]
      requestBody: {required: true, content: {application/json: {schema: {type: object}}}}
      responses:
        "200":
          description: Done
          content: {application/json: {schema: {type: object, required: [id], properties: {id: {type: integer}}}}}
        default: {"$ref": "#/components/responses/refusal"}
  /v1/scenario:
    get:
      operationId: scenario
      summary: "What the cluster has run, for `allot sim`"
      tags: [kubernetes]
      responses:
        "200": {description: Done, content: {application/json: {schema: {type: object}}}}
        default: {"$ref": "#/components/responses/refusal"}
  /metrics:
    get:
      operationId: metrics
      summary: "In Prometheus's text format"
      tags: [server, kubernetes]
      responses:
        "200": {description: Done, content: {text/plain: {schema: {type: string}}}}
        default: {"$ref": "#/components/responses/refusal"}
components:
  securitySchemes: {token: {type: http, scheme: bearer, description: "Needed over TCP, and not on the Unix socket."}}
  parameters:
    id:
      name: id
      in: path
      required: true
      schema: {type: string}
      description: "A number, or ARRAY_INDEX for a task. On Kubernetes a job also goes by NAMESPACE:NAME."
  responses:
    refusal:
      description: "It was refused, or failed"
      content: {application/json: {schema: {"$ref": "#/components/schemas/Error"}}}
  schemas:
    Error:
      description: "`index` says which job of a list is at fault."
      type: object
      required: [error]
      properties: {error: {type: string}, index: {type: integer}}
    JobKeys:
      description: "`allot keys` explains each."
      type: object
      properties:
        name: {type: [string, number, "null"]}
        queue: {type: [string, number, "null"]}
        command: {type: [string, number, "null", array]}
        env: {type: [string, number, "null", array, object]}
        workdir: {type: [string, number, "null"]}
        output: {type: [string, number, "null"]}
        image: {type: [string, number, "null"]}
        gpus: {type: [string, number, "null"]}
        gpu_memory: {type: [string, number, "null"]}
        mig: {type: [string, number, "null"]}
        models: {type: [string, number, "null", array, object]}
        prefer_models: {type: [string, number, "null", array, object]}
        min_gpu_memory: {type: [string, number, "null"]}
        cpus: {type: [string, number, "null"]}
        memory: {type: [string, number, "null"]}
        disk: {type: [string, number, "null"]}
        replicas: {type: [string, number, "null"]}
        min_replicas: {type: [string, number, "null"]}
        roles: {type: [string, number, "null", array]}
        selector: {type: [string, number, "null", array, object]}
        within: {type: [string, number, "null", array, object]}
        prefer_within: {type: [string, number, "null", array, object]}
        isolation: {type: [string, number, "null"]}
        priority: {type: [string, number, "null"]}
        preemptible: {type: [string, number, "null", boolean]}
        checkpoint: {type: [string, number, "null"]}
        stop_signal: {type: [string, number, "null"]}
        stop_grace: {type: [string, number, "null"]}
        restart_cost: {type: [string, number, "null"]}
        time_limit: {type: [string, number, "null"]}
        max_wait: {type: [string, number, "null"]}
        idle_timeout: {type: [string, number, "null"]}
        estimate: {type: [string, number, "null"]}
        deadline: {type: [string, number, "null"]}
        speeds: {type: [string, number, "null", array, object]}
        port: {type: [string, number, "null"]}
        sleep_after: {type: [string, number, "null"]}
        concurrency: {type: [string, number, "null"]}
        prepare: {type: [string, number, "null"]}
        ready: {type: [string, number, "null"]}
        verify: {type: [string, number, "null"]}
        live: {type: [string, number, "null"]}
        ready_timeout: {type: [string, number, "null"]}
        retries: {type: [string, number, "null"]}
        restart: {type: [string, number, "null"]}
        notify: {type: [string, number, "null"]}
        after: {type: [string, number, "null", array, object]}
        not_before: {type: [string, number, "null"]}
        array: {type: [string, number, "null", array]}
        params: {type: [string, number, "null", array]}
        max_parallel: {type: [string, number, "null"]}
    Submission:
      anyOf:
        - {"$ref": "#/components/schemas/JobKeys"}
        - type: object
          required: [jobs]
          properties: {jobs: {type: array, items: {"$ref": "#/components/schemas/JobKeys"}}}
      properties:
        submitter: {type: object, properties: {environment: {type: array}, folder: {}, umask: {type: integer}}}
    Receipt:
      type: object
      properties:
        id: {type: integer}
        ids: {type: array, items: {type: integer}}
        name: {type: string}
        deadline: {type: [object, "null"]}
        offer: {type: [object, "null"]}
        notes: {type: array, items: {type: object}}
    Job:
      description: "It has its keys too. Another user's has null for what is private."
      allOf:
        - {"$ref": "#/components/schemas/JobKeys"}
        - type: object
          required: [id, name, queue, user, state, exit_code, end_reason, failed_in, enforced]
          properties:
            id: {type: integer}
            name: {type: string}
            queue: {type: string}
            user: {type: string}
            state: {enum: [waiting, starting, running, stopping, asleep, succeeded, failed, cancelled]}
            exit_code: {type: [integer, "null"]}
            end_reason: {type: [string, "null"]}
            message: {type: [string, "null"]}
            warning: {type: [string, "null"]}
            risk: {type: [string, "null"]}
            stage: {type: [string, "null"]}
            failed_in: {enum: [scheduling, startup, verify, running, null]}
            enforced: {enum: [whole, mig, capped, watched, none]}
            was_ready: {type: boolean}
            confined: {type: boolean}
            pretend: {type: boolean}
            attached: {type: boolean}
            promised: {type: boolean}
            redacted: {type: boolean}
            shadow: {type: boolean}
            at_risk: {type: [boolean, "null"]}
            peak_memory_mib: {type: [integer, "null"]}
            checkpoint_dir: {}
            attempt: {type: integer}
            evictions: {type: integer}
            restarts: {type: integer}
            last_eviction: {type: [object, "null"]}
            last_restart: {type: [object, "null"]}
            progress: {type: [object, "null"]}
            traffic: {type: [object, "null"]}
            deferred: {type: boolean}
            array_id: {type: [integer, "null"]}
            array_index: {type: [integer, "null"]}
            tasks: {type: [object, "null"]}
            submitted_at: {type: string, format: date-time}
            started_at: {type: [string, "null"], format: date-time}
            ended_at: {type: [string, "null"], format: date-time}
            deadline_at: {type: [string, "null"], format: date-time}
            waited_seconds: {type: number}
            ran_seconds: {type: [number, "null"]}
            placement: {type: array, items: {"$ref": "#/components/schemas/Replica"}}
            sources: {type: [object, "null"], additionalProperties: {type: string}}
            namespace: {type: string}
            pods: {type: array, items: {type: string}}
    Replica:
      type: object
      required: [node, gpus]
      properties:
        node: {type: string}
        gpus: {type: array, items: {type: integer}}
        uuids: {type: array, items: {type: string}}
        share: {type: number}
        mig: {type: object}
        role: {type: string}
        port: {type: integer}
    Why:
      type: object
      required: [id, name, state]
      properties:
        id: {type: integer}
        name: {type: string}
        state: {enum: [waiting, starting, running, stopping, asleep, succeeded, failed, cancelled]}
        failed_in: {type: [string, "null"]}
        warning: {type: [string, "null"]}
        condition: {type: [string, "null"]}
        array_id: {type: integer}
        array_index: {type: integer}
        last_restart: {type: [object, "null"]}
        last_eviction: {type: [object, "null"]}
        redacted: {type: boolean}
        reason: {type: [string, "null"]}
        refusal: {type: [object, "null"]}
        cause: {type: [string, "null"]}
        notes: {type: array, items: {type: string}}
        place: {type: [object, "null"]}
        estimate: {type: [object, "null"]}
        advice: {type: array, items: {type: object}}
        deadline: {type: [object, "null"]}
        pretend: {type: boolean}
        shadow: {type: boolean}
    DryRun:
      type: object
      required: [name, queue, outcome]
      properties:
        name: {type: string}
        queue: {type: string}
        outcome: {enum: [starts, evicts, waits, rejected]}
        offer: {type: [object, "null"]}
        victims: {type: array}
        placement: {type: array}
        reason: {type: [string, "null"]}
        refusal: {type: [object, "null"]}
        cause: {type: [string, "null"]}
        notes: {type: array, items: {type: string}}
        place: {type: [object, "null"]}
        estimate: {type: [object, "null"]}
        advice: {type: array, items: {type: object}}
        deadline: {type: [object, "null"]}
        pretend: {type: boolean}
        shadow: {type: boolean}
    Event:
      description: docs/journal.md has the further fields of each.
      type: object
      required: [seq, t, event, time]
      properties:
        seq: {type: integer}
        t: {type: number}
        event: {type: string}
        time: {type: string, format: date-time}
        id: {type: [integer, "null"]}
        job: {type: string}
        actor: {type: string}
      additionalProperties: true
    Reading:
      description: What is unknown or stale is null.
      type: object
      properties:
        load: {type: [number, "null"]}
        memory_used_mib: {type: [number, "null"]}
        power_watts: {type: [number, "null"]}
        power_limit_watts: {type: [number, "null"]}
        temperature_celsius: {type: [number, "null"]}
        nvlink_errors: {type: [number, "null"]}
        pcie_errors: {type: [number, "null"]}
        infiniband_errors: {type: [number, "null"]}
        disk_read_bytes_per_second: {type: [number, "null"]}
        disk_write_bytes_per_second: {type: [number, "null"]}
        cpu_pressure: {type: [number, "null"]}
        io_pressure: {type: [number, "null"]}
        throttled: {type: [array, "null"], items: {type: string}}
    Telemetry:
      type: object
      required: [now, series]
      properties:
        now: {"$ref": "#/components/schemas/Reading"}
        series: {type: [object, "null"], additionalProperties: {type: array, items: {type: [number, "null"]}}}
        pretend: {type: boolean}
    Gpu:
      type: object
      required: [node, index, model, state]
      properties:
        node: {type: string}
        index: {type: integer}
        uuid: {type: [string, "null"]}
        model: {type: string}
        state: {type: string}
        memory_mib: {type: [integer, "null"]}
        island: {type: [integer, "null"]}
        numa: {type: [integer, "null"]}
        near_cpus: {}
        mig_profiles: {type: array}
        mig_slices: {type: array}
        jobs: {type: array}
        outsiders: {type: array}
        reservations: {type: array}
        free: {type: number}
        reason: {type: [string, "null"]}
        returns_when: {type: [string, "null"]}
        load: {type: [number, "null"]}
        throttled: {type: array, items: {type: string}}
        held_for: {type: [object, "null"]}
        telemetry: {anyOf: [{"$ref": "#/components/schemas/Reading"}, {type: "null"}]}
        matched: {type: boolean}
        pretend: {type: boolean}
        shadow: {type: boolean}
    Queue:
      type: object
      required: [name]
      properties:
        name: {type: string}
        parent: {type: [string, "null"]}
        quota: {type: number}
        share: {type: number}
        use: {type: number}
        borrowed: {type: number}
        waiting: {type: number}
        recent_use: {type: number}
        weight: {type: number}
        cpus_used: {type: number}
        limit: {type: [number, "null"]}
        lend: {type: [number, "null"]}
        turn_seconds: {type: [number, "null"]}
        running_jobs: {type: integer}
        waiting_jobs: {type: integer}
        memory_used_mib: {type: integer}
        use_by_model: {type: object, additionalProperties: {type: number}}
        stated: {type: object}
        pretend: {type: boolean}
        shadow: {type: boolean}
    Server:
      type: object
      required: [version, pid]
      properties:
        version: {type: string}
        pid: {type: integer}
        user: {type: string}
        state_folder: {type: string}
        node: {type: string}
        kubernetes: {type: string}
        config: {type: [string, "null"]}
        driver: {type: [string, "null"]}
        owner: {type: [string, "null"]}
        labels: {type: object, additionalProperties: {type: string}}
        cpus: {type: [number, "null"]}
        memory_mib: {type: [integer, "null"]}
        disk_mib: {type: [integer, "null"]}
        nodes: {type: integer}
        gpus: {type: number}
        warnings: {type: [array, "null"], items: {type: string}}
        findings: {type: [array, "null"], items: {type: object}}
        pretend: {type: boolean}
        shadow: {type: boolean}
    Reservation:
      type: object
      required: [id]
      properties:
        id: {type: integer}
        gpus: {type: integer}
        queue: {type: string}
        models: {type: [array, "null"]}
        from: {type: string, format: date-time}
        until: {type: string, format: date-time}
        active: {type: boolean}
        pretend: {type: boolean}
        set_aside: {type: array, items: {type: integer}}
        in_the_way: {type: array, items: {type: object}}
    Token:
      type: object
      required: [id, user]
      properties:
        id: {type: integer}
        user: {type: string}
        name: {type: [string, "null"]}
        created_at: {type: string, format: date-time}
        expires_at: {type: [string, "null"], format: date-time}
        expired: {type: boolean}
        token: {type: string}
    Finding:
      type: object
      required: [id, kind, message, responsible, closes_when, evidence, opened_at]
      properties:
        id: {type: integer}
        kind: {enum: [starved_cpu, starved_storage, neighbour, throttled, slow_link, faulty_gpu]}
        message: {type: string}
        responsible: {type: string}
        closes_when: {type: string}
        job: {type: [object, "null"]}
        node: {type: [string, "null"]}
        closed_because: {type: [string, "null"]}
        gpu: {type: [integer, "null"]}
        evidence: {type: array, items: {type: string}}
        opened_at: {type: string, format: date-time}
        closed_at: {type: [string, "null"], format: date-time}
        pretend: {type: boolean}
    Classes:
      description: "`stranded` is by cause."
      type: object
      required: [busy, starting, idle, held, free, unavailable, stranded]
      properties:
        busy: {type: number}
        starting: {type: number}
        idle: {type: number}
        held: {type: number}
        free: {type: number}
        unavailable: {type: number}
        stranded: {type: object, additionalProperties: {type: number}}
    Prospects:
      type: object
      required: [capacity, gpus, shortages, oversubscribed, headroom]
      properties:
        capacity: {type: number}
        gpus: {"$ref": "#/components/schemas/Classes"}
        shortages: {type: array, items: {type: object}}
        oversubscribed: {type: array, items: {type: object}}
        headroom: {type: array, items: {type: object}}
    CapacityRow:
      type: object
      required: [capacity_gpu_seconds, gpu_seconds]
      properties:
        model: {type: string}
        node: {type: string}
        queue: {type: string}
        day: {type: string}
        time: {type: [string, "null"], format: date-time}
        t: {type: number}
        seconds: {type: number}
        capacity_gpu_seconds: {type: number}
        gpu_seconds: {"$ref": "#/components/schemas/Classes"}
        unavailable: {type: object, additionalProperties: {type: number}}
    CapacityReport:
      type: object
      required: [report, by, t, seconds, capacity_gpu_seconds, gpu_seconds, rows]
      properties:
        report: {type: string}
        by: {type: string}
        from: {type: [string, "null"], format: date-time}
        to: {type: [string, "null"], format: date-time}
        t: {type: number}
        seconds: {type: number}
        pretend: {type: boolean}
        shadow: {type: boolean}
        capacity_gpu_seconds: {type: number}
        gpu_seconds: {"$ref": "#/components/schemas/Classes"}
        unavailable: {type: object, additionalProperties: {type: number}}
        rows: {type: array, items: {"$ref": "#/components/schemas/CapacityRow"}}
        now: {"$ref": "#/components/schemas/Prospects"}
    Usage:
      type: object
      required: [gpu_hours]
      properties:
        user: {type: string}
        queue: {type: string}
        model: {type: string}
        day: {type: string}
        t: {type: number}
        seconds: {type: number}
        gpu_hours: {type: number}
        busy_gpu_hours: {type: number}
        starting_gpu_hours: {type: number}
        idle_gpu_hours: {type: number}
        measured_gpu_hours: {type: number}
        unpriced_gpu_hours: {type: number}
        used_gpu_hours: {type: [number, "null"]}
        load: {type: [number, "null"]}
        energy_kwh: {type: [number, "null"]}
        cost: {type: [number, "null"]}
    UsageReport:
      type: object
      required: [report, by, t, seconds, total, rows]
      properties:
        report: {type: string}
        by: {type: string}
        from: {type: [string, "null"], format: date-time}
        to: {type: [string, "null"], format: date-time}
        t: {type: number}
        seconds: {type: number}
        pretend: {type: boolean}
        shadow: {type: boolean}
        prices: {type: object, additionalProperties: {type: number}}
        total: {"$ref": "#/components/schemas/Usage"}
        rows: {type: array, items: {"$ref": "#/components/schemas/Usage"}}
    Stage:
      type: object
      required: [count, seconds, mean_seconds]
      properties: {count: {type: number}, seconds: {type: number}, mean_seconds: {type: [number, "null"]}}
    Stages:
      type: object
      required: [starts]
      properties:
        node: {type: [string, "null"]}
        id: {type: [integer, "null"]}
        job: {type: string}
        user: {type: string}
        queue: {type: string}
        starts: {type: number}
        evictions: {type: number}
        waiting: {"$ref": "#/components/schemas/Stage"}
        preparing: {"$ref": "#/components/schemas/Stage"}
        readying: {"$ref": "#/components/schemas/Stage"}
        running: {"$ref": "#/components/schemas/Stage"}
        recovering: {"$ref": "#/components/schemas/Stage"}
        failed_in: {type: object, additionalProperties: {type: number}}
    StagesReport:
      type: object
      required: [report, by, t, seconds, total, alone, beside, rows]
      properties:
        report: {type: string}
        by: {type: string}
        from: {type: [string, "null"], format: date-time}
        to: {type: [string, "null"], format: date-time}
        t: {type: number}
        seconds: {type: number}
        pretend: {type: boolean}
        shadow: {type: boolean}
        total: {"$ref": "#/components/schemas/Stages"}
        alone: {"$ref": "#/components/schemas/Stages"}
        beside: {"$ref": "#/components/schemas/Stages"}
        rows: {type: array, items: {"$ref": "#/components/schemas/Stages"}}
    OwnedNode:
      type: object
      required: [node, gpu_hours]
      properties:
        node: {type: string}
        owner: {type: [string, "null"]}
        capacity_gpu_hours: {type: number}
        starts: {type: number}
        evictions: {type: number}
        gpu_hours: {type: object, additionalProperties: {type: number}}
        energy_kwh: {type: [number, "null"]}
    OwnerReport:
      type: object
      required: [report, by, t, seconds, rows]
      properties:
        report: {type: string}
        by: {type: string}
        from: {type: [string, "null"], format: date-time}
        to: {type: [string, "null"], format: date-time}
        t: {type: number}
        seconds: {type: number}
        pretend: {type: boolean}
        shadow: {type: boolean}
        rows: {type: array, items: {"$ref": "#/components/schemas/OwnedNode"}}
    Fit:
      type: object
      required: [replicas]
      properties:
        replicas: {type: integer}
        in_one_job: {type: integer}
        at_least: {type: boolean}
        reason: {type: [string, "null"]}
        message: {type: string}
    Part:
      type: object
      required: [class, gpus]
      properties:
        class: {enum: [busy, starting, idle, held, stranded, free, unavailable]}
        gpus: {type: number}
        job: {type: integer}
        mig: {type: string}
        cause: {type: string}
    Node:
      type: object
      required: [name, gpus]
      properties:
        name: {type: string}
        models: {type: array, items: {type: string}}
        rack: {type: [string, "null"]}
        owner: {type: [string, "null"]}
        gpus: {type: array, items: {type: array, items: {"$ref": "#/components/schemas/Part"}}}
        closed: {type: array, items: {type: [string, "null"]}}
    JobLine:
      type: object
      required: [id]
      properties:
        id: {type: integer}
        seconds: {type: integer}
        name: {type: string}
        user: {type: string}
        queue: {type: string}
        size: {type: string}
        state: {enum: [waiting, starting, running, stopping, asleep, succeeded, failed, cancelled]}
    Overview:
      type: object
      required: [driver, nodes, jobs, queues, now]
      properties:
        driver: {enum: [server, kubernetes]}
        name: {type: string}
        user: {type: string}
        time: {type: string, format: date-time}
        pretend: {type: boolean}
        shadow: {type: boolean}
        admin: {type: boolean}
        owns: {type: boolean}
        last_job: {type: integer}
        nodes: {type: array, items: {"$ref": "#/components/schemas/Node"}}
        jobs: {type: array, items: {"$ref": "#/components/schemas/JobLine"}}
        queues: {type: array, items: {"$ref": "#/components/schemas/Queue"}}
        now: {"$ref": "#/components/schemas/Prospects"}
    Outage:
      type: object
      required: [target, state]
      properties: {target: {type: string}, state: {type: string}, jobs: {type: array, items: {type: object}}}
