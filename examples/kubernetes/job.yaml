# One sweep over four pods, each with a GPU. Afterwards: ksweep merge /results/*.json -o gdn_decode.json
apiVersion: batch/v1
kind: Job
metadata:
  name: ksweep
spec:
  completionMode: Indexed
  completions: 4
  parallelism: 4
  backoffLimit: 8
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: ksweep
          image: your-image-with-cuda-and-ksweep
          # A pod that is evicted goes on from its finished shapes.
          command: [ksweep, run, gdn_decode, --shard, auto, --resume, -o, /results/]
          env:
            # Kubernetes tells a pod its index, but not how many there are. Keep this equal to `completions`.
            - {name: JOB_COMPLETIONS, value: "4"}
          resources:
            limits: {nvidia.com/gpu: 1}
          volumeMounts:
            - {name: results, mountPath: /results}
      volumes:
        - name: results
          persistentVolumeClaim: {claimName: ksweep-results}
