using System;
using System.Collections.Generic;
using System.IO;
using Kinesic.Core;
using UnityEngine;
using UnityEngine.Events;

namespace Kinesic
{
    /// <summary>The one connection that all characters share. Of several, the first to be enabled is used.</summary>
    [AddComponentMenu("Kinesic/Kinesic Connection"), DefaultExecutionOrder(-1000), DisallowMultipleComponent]
    public sealed class KinesicConnection : MonoBehaviour
    {
        const double StartingPatienceS = 120;

        static readonly List<KinesicConnection> Enabled = new List<KinesicConnection>();

        [Tooltip("On a headset, the computer's address on the network.")]
        public string address = "ws://127.0.0.1:7447";

        [Tooltip("Keeps these characters apart from others of the same names.")]
        public string scene = "";

        [Tooltip("The daemon's --token. Whatever is typed here ships in the build.")]
        public string token = "";

        [Tooltip("A daemon to start and use instead of the address: under StreamingAssets, or a full path.")]
        public string daemonExecutable = "";

        [Tooltip("More of its command line, such as --backend cpu.")]
        public string daemonOptions = "";

        public UnityEvent onConnected = new UnityEvent(), onDisconnected = new UnityEvent();
        public UnityEvent<string> onError = new UnityEvent<string>();

        Connection connection;
        DaemonProcess daemon;
        bool isAutomatic, hasComplained;

        /// <summary>The one in use, or null.</summary>
        public static KinesicConnection Active => Enabled.Count > 0 ? Enabled[0] : null;

        public bool IsConnected => connection != null && connection.Session.IsConnected;

        /// <summary>
        /// The daemon's gestures and styles, and any problem with reaching it. Null unless this is the active one.
        /// </summary>
        public Session Session => connection?.Session ?? (Active == this ? Open() : null);

        /// <summary>Starts afresh, after a change to the fields above.</summary>
        public void Reconnect() => Close();

        internal static void EnsureActive()
        {
            if (Active != null) return;
            var holder = new GameObject("Kinesic Connection");
            DontDestroyOnLoad(holder);
            holder.AddComponent<KinesicConnection>().isAutomatic = true;
        }

        internal void Flush() => connection?.Flush();

        void OnEnable()
        {
            if (Active != null && Active.isAutomatic)
            {
                Destroy(Active.gameObject);
                Active.enabled = false;
            }
            Enabled.Add(this);
        }

        void OnDisable()
        {
            Enabled.Remove(this);
            Close();
        }

        void Update()
        {
            if (Session == null) return;
            if (daemon?.Failure is string failure)
            {
                // One that had been running is started again. One that never ran would only fail again.
                bool hadRun = daemon.Url != null;
                daemon.Dispose();
                (daemon, connection.Address, connection.Session.PatienceS) = (null, null, 0);
                if (hadRun) StartDaemon();
                Complain(failure);
            }
            else if (daemon?.Url != null && connection.Address == null)
                connection.Address = Connection.ParseAddress(daemon.Url, scene);
            connection?.Advance(Time.unscaledDeltaTime);
            if (hasComplained || daemon != null
                || !(connection?.Session is { IsRefused: false, Problem: string problem })) return;
            hasComplained = true;
            Debug.LogWarning(
                $"Kinesic cannot reach the daemon, and will keep trying. Window > Kinesic starts one. {problem}", this);
        }

        Session Open()
        {
            connection = new Connection();
            Session session = connection.Session;
            session.Token = token.Trim();
            session.Connected += () =>
            {
                hasComplained = false;
                onConnected.Invoke();
            };
            session.Disconnected += onDisconnected.Invoke;
            session.Error += (_, message) => Complain(message);
            try
            {
                if (daemonExecutable.Trim() != "") StartDaemon();
                else connection.Address = Connection.ParseAddress(address, scene);
            }
            catch (Exception error) when (error is FormatException or ArgumentException)
            {
                session.PatienceS = 0;
                Complain(error.Message);
            }
            return session;
        }

        void StartDaemon()
        {
            // Windows' "Copy as path" adds quotes.
            string path = Path.Combine(Application.streamingAssetsPath, daemonExecutable.Trim().Trim('"'));
            daemon = new DaemonProcess(path, 0, connection.Session.Token, daemonOptions);
            connection.Session.PatienceS = StartingPatienceS;
        }

        void Close()
        {
            connection?.Dispose();
            daemon?.Dispose();
            (connection, daemon, hasComplained) = (null, null, false);
        }

        void Complain(string message)
        {
            Debug.LogError($"Kinesic: {message}", this);
            onError.Invoke(message);
        }
    }
}
