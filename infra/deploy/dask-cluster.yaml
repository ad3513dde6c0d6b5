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
          image: silversmith:0.1.0
          args: [dask, scheduler, --no-dashboard]
          ports: [{ name: tcp-comm, containerPort: 8786, protocol: TCP }]
          readinessProbe: { tcpSocket: { port: tcp-comm }, periodSeconds: 10 }
    service:
      type: ClusterIP
      selector: { dask.org/cluster-name: silversmith, dask.org/component: scheduler }
      ports: [{ name: tcp-comm, port: 8786, targetPort: tcp-comm, protocol: TCP }]
  worker:
    replicas: 4
    spec:
      containers:
        - name: worker
          image: silversmith:0.1.0
          args: [dask, worker, --name, $(DASK_WORKER_NAME), --nthreads, "1", --no-dashboard]
          envFrom: [{ secretRef: { name: silversmith-storage } }]
          resources: { requests: { cpu: "1", memory: 6Gi }, limits: { memory: 6Gi } }
---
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
          image: silversmith:0.1.0
          args: [dask, worker, --name, $(DASK_WORKER_NAME), --nthreads, "1", --resources, GPU=1, --no-dashboard]
          envFrom: [{ secretRef: { name: silversmith-storage } }]
          resources: { limits: { nvidia.com/gpu: 1, memory: 32Gi } }
