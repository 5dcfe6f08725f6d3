using System;
using Kinesic.Core;
using UnityEditor;
using UnityEngine;

namespace Kinesic.Editor
{
    /// <summary>Starts the daemon, shows whether it answers, and previews a line on the selected character.</summary>
    public sealed class KinesicWindow : EditorWindow
    {
        const string ExecutableKey = "Kinesic.Executable", TicketKey = "Kinesic.Daemon";

        [SerializeField] int port = DaemonProcess.DefaultPort;
        [SerializeField] string text = "[wave] Hello there! Have you come a long way?";
        [SerializeField] AudioClip recording;

        /// <summary>Entering Play mode reloads scripts, which only serialised fields outlive.</summary>
        [SerializeField] bool isPreviewDue;

        Connection connection;
        DaemonProcess daemon;
        double updatedAtS;
        string shownStatus;

        static KinesicCharacter Selected =>
            Selection.activeGameObject != null
                ? Selection.activeGameObject.GetComponentInParent<KinesicCharacter>() : null;

        bool IsStarting => daemon is { Url: null, Failure: null };

        string Status => connection.Session switch
        {
            { IsConnected: true } session =>
                $"Kinesic {session.DaemonVersion} is running at {connection.Address}, on {session.Backend}.",
            { IsRefused: true } session => session.Problem,
            _ => IsStarting ? "Starting..." : daemon?.Failure ?? "No daemon is running.",
        };

        [MenuItem("Window/Kinesic")]
        static void Open() => GetWindow<KinesicWindow>("Kinesic");

        void OnEnable() => (connection, updatedAtS) = (new Connection(), EditorApplication.timeSinceStartup);

        void OnDisable()
        {
            connection.Dispose();
            // It runs on until it is stopped here or the editor closes.
            if (daemon != null) SessionState.SetString(TicketKey, daemon.Detach());
            daemon = null;
        }

        void Update()
        {
            connection.Address = Connection.ParseAddress($"127.0.0.1:{port}");
            if (daemon?.Url != null && !connection.Session.IsConnected && daemon.Failure == null)
                connection.Session.Retry();
            double nowS = EditorApplication.timeSinceStartup;
            connection.Advance(nowS - updatedAtS);
            updatedAtS = nowS;
            if (shownStatus != (shownStatus = Status)) Repaint();
            if (!isPreviewDue || !EditorApplication.isPlaying) return;
            isPreviewDue = false;
            if (Selected == null) return;
            Selected.Interrupt();
            if (recording != null) Selected.Say(recording, text.Trim() == "" ? null : text);
            else Selected.Say(text);
        }

        void OnSelectionChange() => Repaint();

        void OnGUI()
        {
            Session session = connection.Session;
            string saved = EditorPrefs.GetString(ExecutableKey, "kinesic");
            string executable = EditorGUILayout.TextField("Executable", saved);
            if (executable != saved) EditorPrefs.SetString(ExecutableKey, executable);
            port = Math.Clamp(EditorGUILayout.DelayedIntField("Port", port), 1, 65535);
            bool hasFailed = daemon?.Failure != null && !session.IsConnected;
            EditorGUILayout.HelpBox(Status, hasFailed ? MessageType.Error : MessageType.Info);
            if (Button("Start daemon", !session.IsConnected && !IsStarting))
            {
                StopDaemon();
                daemon = new DaemonProcess(executable, port);
            }
            if (Button("Stop daemon", daemon != null || SessionState.GetString(TicketKey, "") != "")) StopDaemon();
            if (Button("Open the viewer", session.IsConnected)) Application.OpenURL($"http://127.0.0.1:{port}");

            EditorGUILayout.Space();
            text = EditorGUILayout.TextField("Line", text);
            recording = (AudioClip)EditorGUILayout.ObjectField("Recording", recording, typeof(AudioClip), false);
            string label = Selected != null ? $"Preview on {Selected.name}" : "Select a Kinesic Character to preview";
            // In Play mode, so that no pose can be saved into the scene.
            if (Button(label, session.IsConnected && Selected != null))
                isPreviewDue = EditorApplication.isPlaying = true;
            string tags = string.Join(", ", session.Gestures), styles = string.Join(", ", session.Styles);
            EditorGUILayout.HelpBox($"Tags: {tags}\nStyles: {styles}", MessageType.None);
        }

        static bool Button(string label, bool isEnabled)
        {
            using (new EditorGUI.DisabledScope(!isEnabled)) return GUILayout.Button(label);
        }

        void StopDaemon()
        {
            daemon?.Dispose();
            daemon = null;
            DaemonProcess.Stop(SessionState.GetString(TicketKey, ""));
            SessionState.SetString(TicketKey, "");
        }
    }
}
