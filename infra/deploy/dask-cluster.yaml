# For the Dask Kubernetes operator. Push the Dockerfile's image to your registry and name it below, and make a
# secret silversmith-storage with AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and, off AWS, AWS_ENDPOINT_URL.
# Flows then take DASK_SCHEDULER_ADDRESS=tcp://silversmith-scheduler:8786.
apiVersion: kubernetes.dask.org/v1
kind: DaskCluster
metadata:
  name: silversmith
spec:
  scheduler:
    spec:
      containers:
        - name: scheduler
          image: silversmith:0.3.0
          # --no-dashboard leaves out the plots. /health is still served.
          args: [dask, scheduler, --no-dashboard, --dashboard-address, ":8787"]
          ports:
            - { name: tcp-comm, containerPort: 8786, protocol: TCP }
            - { name: http-dashboard, containerPort: 8787, protocol: TCP }
          readinessProbe: { httpGet: { port: http-dashboard, path: /health }, periodSeconds: 10 }
    service:
      type: ClusterIP
      selector: { dask.org/cluster-name: silversmith, dask.org/component: scheduler }
      ports:
        - { name: tcp-comm, port: 8786, targetPort: tcp-comm, protocol: TCP }
        - { name: http-dashboard, port: 8787, targetPort: http-dashboard, protocol: TCP }
  worker:
    replicas: 4
    spec:
      containers:
        - name: worker
          image: silversmith:0.3.0
          # Without --memory-limit, Dask divides the pod's memory by the number of the node's cores.
          args: [dask, worker, --name, $(DASK_WORKER_NAME), --nthreads, "1", --memory-limit, 6GiB,
                 --no-dashboard, --dashboard-address, ":8788"]
          ports: [{ name: http-dashboard, containerPort: 8788, protocol: TCP }]
          # A worker's memory is mostly its models, which it cannot spill. If it paused, it would never go on.
          env: [{ name: DASK_DISTRIBUTED__WORKER__MEMORY__PAUSE, value: "False" }]
          envFrom: [{ secretRef: { name: silversmith-storage } }]
          resources: { requests: { cpu: "1", memory: 6Gi }, limits: { memory: 6Gi } }
---
# Each replica is one GPU's worker. To train on several GPUs, give a replica that many.
apiVersion: kubernetes.dask.org/v1
kind: DaskWorkerGroup
metadata:
  name: silversmith-gpu
spec:
  cluster: silversmith
  worker:
    replicas: 1
    spec:
      containers:
        - name: worker
          image: silversmith:0.3.0
          args: [dask, worker, --name, $(DASK_WORKER_NAME), --nthreads, "1", --memory-limit, 32GiB,
                 --resources, GPU=1, --no-dashboard, --dashboard-address, ":8788"]
          ports: [{ name: http-dashboard, containerPort: 8788, protocol: TCP }]
          env: [{ name: DASK_DISTRIBUTED__WORKER__MEMORY__PAUSE, value: "False" }]
          envFrom: [{ secretRef: { name: silversmith-storage } }]
          resources: { requests: { cpu: "4" }, limits: { nvidia.com/gpu: "1", memory: 32Gi } }
          volumeMounts: [{ name: shm, mountPath: /dev/shm }]
      # NCCL passes gradients through shared memory, of which a container has only 64 MB.
      volumes: [{ name: shm, emptyDir: { medium: Memory, sizeLimit: 2Gi } }]
