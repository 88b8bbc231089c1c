# Every key of a server's configuration. Nothing is ever removed from this file.
defaults: {stop_grace: 10s}
policy: {min_runtime: 0, hold_after: 1h, hold_limit: 12h, half_life: 7d, goal: speed,
         outsiders: report, sustain: 5m}
admins: {users: [root], groups: [0]}
prices: {H100: 2.5}
journal: {retention: 90d}
queues:
  - {name: research, quota: 3, limit: 4, lend: 2, weight: 2, turn: 2h, defaults: {retries: 1}}
  - {name: vision, parent: research, users: [root], groups: [0]}
  - name: serving
    quota: {H100: 1, cpus: 1, memory: 1G}
    limit: {gpus: 2}
    max: {gpus: 2, gpu_memory: 40G, cpus: 8, memory: 64G, disk: 1T, replicas: 2, priority: 10,
          time_limit: 1d, max_wait: 1d, stop_grace: 5m, restart_cost: 5m}
nodes:
  - {name: HOSTNAME, labels: {rack: a}, owner: root, available: [Mon-Sun], timezone: Europe/Berlin,
     gpu_power: 700W, base_power: 500W}
power:
  - {name: rack-a, selector: {rack: a}, nodes: [HOSTNAME], budget: 20kW, feeds: 2, headroom: 10%,
     meter: {url: "http://127.0.0.1:PORT/metrics", metric: watts, labels: {pdu: a}}}
confinement: {processes: 16384, log: 1G, logs_per_user: 10G, scratch: FOLDER}
gpus:
  unmanaged: []
  caps: [driver, mps]
  tolerate: {programs: [/usr/lib/xorg/Xorg], users: [root]}
  outsider_grace: 1m
  logins: /user.slice
  local_pids: false
  lock_folder: FOLDER
  poll: 1s
  stall: 30s
  slowdown: 5m
  recheck: 1m
  check: "true"
  xids: {31: fault, 48: job, 13: record}
telemetry: {interval: 5s, idle_after: 1m, sysfs: /sys}
findings:
  window: 2m
  clear_after: 1m
  pressure: 20
  starved_load: 20
  link_errors: 60
  responsible: [{party: hardware, kinds: [faulty_gpu], selector: {rack: a}}]
  webhook: {url: "http://127.0.0.1:PORT/", token_file: FOLDER/token, ca_file: FOLDER/token,
            retries: 8, pause: 2s}
